#include "docs/prelude.hpp"
#include <iostream>
#include <shardring/shardring.hpp>
#include <cassert>
#include <shardring/shardring.hpp>
#include <cassert>
#include <shardring/compat/libmemcached.hpp>
#include <shardring/compat/vitess.hpp>
#include <shardring/planning/moved_ranges.hpp>
#include <cassert>
#include <shardring/migration/migrator.hpp>
#include <shardring/migration/router.hpp>
#include <shardring/store/file_store.hpp>
#include <cassert>
#include <iostream>
#include <shardring/shardring.hpp>
#include <cassert>
#include <iostream>
#include <shardring/shardring.hpp>
#include <cassert>
#include <shardring/shardring.hpp>
#include <cassert>
#include <shardring/store/file_store.hpp>
#include <shardring/store/json.hpp>
#include <shardring/store/map_cache.hpp>

#pragma GCC diagnostic ignored "-Wshadow"
#pragma GCC diagnostic ignored "-Wunused-variable"
#pragma GCC diagnostic ignored "-Wunused-but-set-variable"
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN
namespace page_1 {
void program() {
    const shardring::Ring<std::string> ring{"cache-a", "cache-b", "cache-c", "cache-d"};
    auto grown = ring;
    grown.add("cache-e");
    std::cout << "user:42 is on " << ring.locate("user:42") << '\n'
              << "a fifth cache moves " << shardring::moved_fraction(ring, grown) << " of the keys\n";
}
TEST_CASE("the code in README.md works", "[docs]") {
const InScratchDirectory in_scratch;
CHECK_NOTHROW([] {
program();
}());
}
}
namespace page_2 {
struct ByParity {
    using node_type = std::string;
    std::array<std::string, 2> names{"even", "odd"};

    const std::string& locate(std::uint64_t key) const { return names[key % 2]; }
    const std::string* try_locate(std::uint64_t key) const { return &locate(key); }
    std::span<const std::string> nodes() const { return names; }
};
TEST_CASE("the code in architecture.md works", "[docs]") {
const InScratchDirectory in_scratch;
CHECK_NOTHROW([] {
{
static_assert(shardring::Distributor<ByParity, std::uint64_t>);
const std::vector<std::uint64_t> keys{1, 2, 3, 4};
assert(shardring::load_report(ByParity{}, keys).peak_to_mean == 1);
}}());
}
}
namespace page_3 {
TEST_CASE("the code in compatibility.md works", "[docs]") {
const InScratchDirectory in_scratch;
CHECK_NOTHROW([] {
{
namespace compat = shardring::compat;

const auto fleet = compat::libmemcached({{"10.0.0.1"}, {"10.0.0.2", 11212}});
const auto grown = compat::libmemcached({{"10.0.0.1"}, {"10.0.0.2", 11212}, {"10.0.0.3"}});
assert(shardring::moved_fraction(fleet, grown) < 0.4);

const auto keyspace = compat::vitess<compat::VitessHash>({"-80", "80-c0", "c0-"});
assert(keyspace.locate(1) == "-80");
}}());
}
}
namespace page_4 {
TEST_CASE("the code in format.md works", "[docs]") {
const InScratchDirectory in_scratch;
CHECK_NOTHROW([] {
load_any(R"json({"nodes": ["cache-a", "cache-b", {"id": "cache-c", "weight": 2, "zone": "eu-1"}]}
)json");
load_any(R"json({
  "kind": "range_map",
  "key": "text",
  "nodes": ["A", "B"],
  "chunks": [{"start": {"bound": "lowest"}, "owner": "A"}, {"start": "m", "owner": "B"}]
}
)json");
}());
}
}
namespace page_5 {
TEST_CASE("the code in migration.md works", "[docs]") {
const InScratchDirectory in_scratch;
CHECK_NOTHROW([] {
{
using namespace shardring;
using Map = Ring<std::string>;

MyShards shards;  // your storage: see below
const SharedMap<Layout<Map>> shared(std::make_shared<FileStore>("layout"));
shared.create(Layout<Map>(Map{"a", "b", "c"}), {"deploy", "three shards"});

// In each client.
MapCache<Layout<Map>> cache(shared);
const auto send = [&](Access access, Row& row) {
    route(cache, row.key, access, [&](const std::string& node, Ticket ticket) {
        return shards.serve(node, ticket, access, row);
    });
};
Row written{"user:42", "Ada"};
send(Access::write, written);

// In the operator's tool. After a crash, any process calls resume() or abort().
Migrator<Map, MyShards> migrator(shared, shards, {.bytes_per_second = 50 << 20});
migrator.migrate([](Map& next) { next.set_members({"a", "c", "d"}); }, "replace b");

Row read{"user:42"};
send(Access::read, read);
assert(read.value == "Ada");
}}());
}
}
namespace page_6 {
TEST_CASE("the code in ranges.md works", "[docs]") {
const InScratchDirectory in_scratch;
CHECK_NOTHROW([] {
{
using namespace shardring;

RangeMap<std::int64_t, std::string> map{"A", {{1000, "B"}, {5000, "C"}}};
assert(map.locate(999) == "A" && map.locate(1000) == "B");
map.split(3000);       // moves nothing
map.assign(3000, "D");  // the chunk that holds 3000 goes to D
assert(map.nodes_between(500, 2000).size() == 2);
{
using Key = std::tuple<std::string, Hashed>;  // region, customer
auto customers = RangeMap<Key, std::string>::presplit(
    {{"eu-1", {.zone = "EU"}}, {"us-1", {.zone = "US"}}}, {{"C"}});
customers.pin({{"EU", lowest}, {"EU", highest}}, "EU");
assert(customers.locate(Key{"EU", hashed(42)}) == "us-1");  // until the balancer moves it
{
const std::vector<std::uint64_t> bytes(customers.chunk_count(), 64 << 20);
const auto plan = plan_balance(customers, bytes, {.budget = 1 << 30});
assert(plan.moves[0].reason == MoveReason::zone);
apply_plan(plan, customers);
assert(customers.locate(Key{"EU", hashed(42)}) == "eu-1");
{
const std::vector<std::uint64_t> sizes{200 << 20, 0, 0, 300 << 20};
const auto splits = plan_splits(map, sizes, {10, 20, 30, 40, 7000, 7000, 7000});
map.split_all(splits.splits);
assert(map.chunk_of(30) == 1 && splits.jumbo.size() == 1);
{
const auto asked = targets(customers, Query<Key>().equals<0>("EU").one_of<1>({42, 43}));
assert(asked.reach == Reach::one && asked.nodes[0] == "eu-1");
{
std::vector<std::int64_t> timestamps(1000);  // the keys of sampled writes, oldest first
std::iota(timestamps.begin(), timestamps.end(), 0);
const auto analysis = analyze_shard_key(timestamps);
assert(analysis.has(KeyFault::monotonic));
std::cout << analysis;
}}}}}}}());
}
}
namespace page_7 {
struct Server {
    std::string name;
    std::string address;
    friend std::string_view shard_id(const Server& server) { return server.name; }
};

struct Order {
    std::int64_t customer;
    std::int64_t number;
    friend std::int64_t shard_key(const Order& order) { return order.customer; }
};
TEST_CASE("the code in reference.md works", "[docs]") {
const InScratchDirectory in_scratch;
CHECK_NOTHROW([] {
{
shardring::Ring<std::string> ring{"cache-a", "cache-b", {"cache-c", {.weight = 2, .zone = "eu"}}};
ring.add("cache-d");
ring.add_at("legacy", {25, 55, 90});  // explicit positions
assert(ring.locate_hash(40) == "legacy");

const std::vector<Server> servers{{"db-1", "10.0.0.1"}, {"db-2", "10.0.0.2"}};
shardring::Ring<Server> fleet(servers, {.vnodes = 200}, shardring::Xxh3{.seed = 7});
fleet.replace({"db-2", "10.0.0.9"});  // no key moves
assert(fleet.locate(Order{42, 1}).name == fleet.locate(42).name);

const std::vector<std::string> keys{"user:1", "user:2", "user:3"};
std::vector<const std::string*> owners(keys.size());
ring.locate_many(keys, owners);
{
shardring::Directory<std::string, std::string> tenants{"shard-1", "shard-7"};
tenants.assign("acme", "shard-7");  // an undeclared node is an error
assert(tenants.keys_of("shard-7").size() == 1 && tenants.try_locate("other") == nullptr);

shardring::Directory<std::string, std::string, shardring::Ring<std::string>> pinned{ring};
pinned.add("vip");
pinned.assign("celebrity", "vip");
pinned.update_fallback([](auto& fallback) { fallback.add("cache-e"); });

const shardring::AnyDistributor<std::string, std::string> chosen_at_run_time = pinned;
assert(chosen_at_run_time.locate("celebrity") == "vip");
{
auto after = ring;
after.add("cache-f");

for (const auto& move : shardring::moved_keys(ring, after, keys))
    std::cout << move.key << ": " << move.from << " -> " << move.to << '\n';
for (const auto& range : shardring::moved_ranges(ring, after)) assert(range.to == "cache-f");
{
std::cout << shardring::load_report(ring, keys, {.replicas = 2});  // from keys
std::cout << shardring::share_report(ring);                        // from exact shares
const auto report = shardring::measured_load_report(ring, {{"cache-a", 900}, {"cache-b", 100}});
assert(report.peak_to_mean > 2);
}}}}}());
}
}
namespace page_8 {
TEST_CASE("the code in routing.md works", "[docs]") {
const InScratchDirectory in_scratch;
CHECK_NOTHROW([] {
{
using Ring = shardring::Ring<std::string>;
const Ring ring{{"a1", {.zone = "a"}}, {"a2", {.zone = "a"}}, {"b1", {.zone = "b"}}};

const auto copies = ring.replicas("user:42", 2, shardring::Spread::zones);
assert(copies[0] == ring.locate("user:42") && ring.zone(copies[0]) != ring.zone(copies[1]));

std::array<const std::string*, 2> room{};
assert(ring.replicas("user:42", room).size() == 2);  // without allocating

const auto healthy = [](const std::string& node) { return node != "a1"; };
assert(*ring.locate_if("user:42", healthy) != "a1");
{
shardring::Live<Ring> live{ring};
auto reader = live.reader();  // one for each thread

const auto update = live.update([](Ring& next) { next.add("b2", {.zone = "b"}); });
assert(shardring::moved_fraction(*update.before, *update.after) > 0);

assert(reader->size() == 3);  // fixed until ...
reader.refresh();             // ... this, once a request
assert(reader->size() == 4);
{
shardring::BoundedLoads<Ring> balancer(ring, 1.25);
{
    const auto lease = balancer.acquire("user:42");
    assert(balancer.load(lease.node()) == 1);
    balancer.update([](Ring& next) { next.remove("a2"); });  // leases outlast this
}
assert(balancer.in_flight() == 0);
{
shardring::HotKeys<std::string> hot(256);
for (int i = 0; i < 1000; ++i) hot.record(i % 2 == 0 ? "celebrity" : "user:" + std::to_string(i));
assert(hot.above(0.25).front().key == "celebrity");

const shardring::SaltedKey counter("likes:celebrity", 8);
assert(counter.one(3) == "likes:celebrity#3" && counter.all().size() == 8);
{
using shardring::tagged;
assert(ring.locate(tagged("{user:42}:cart")) == ring.locate(tagged("{user:42}:name")));

const std::vector<std::string> batch{"x", "y", "z"};
for (const auto& group : shardring::group_by_owner(ring, batch))
    assert(ring.locate(batch[group.indexes[0]]) == group.node);
}}}}}}());
}
}
namespace page_9 {
TEST_CASE("the code in store.md works", "[docs]") {
const InScratchDirectory in_scratch;
CHECK_NOTHROW([] {
{
using Ring = shardring::Ring<std::string>;
const Ring ring{"cache-a", "cache-b"};
shardring::save(ring, "ring.json");
assert(shardring::load<Ring>("ring.json") == ring);
{
const shardring::SharedMap<Ring> shared(std::make_shared<shardring::FileStore>("maps"));
shared.create(ring, {.author = "deploy", .reason = "first map"});
shared.update([](Ring& next) { next.add("cache-c"); }, {"deploy", "more traffic"});
shared.roll_back(1, {"deploy", "cache-c is faulty"});
assert(shared.read().version == 3 && shared.history()[1].reason == "more traffic");
{
shardring::MapCache<Ring> cache(shared, {.ttl = std::chrono::seconds(5)});
const auto held = cache.get();  // once a request
assert(held->map.locate("user:42") == ring.locate("user:42"));

cache.refresh_past(held->version);  // when a shard says that this version is stale
const std::vector<shardring::RouterStatus> routers{cache.status()};
assert(shardring::diverging_routers(routers).empty());
}}}}());
}
}
// NOLINTEND
