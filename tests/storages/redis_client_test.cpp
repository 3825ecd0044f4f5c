// What applications send, and what they get back.
#ifdef HAVE_REDIS
#include <atomic>
#include <shardring/store/text.hpp>
#include <thread>

#include "../support/check.hpp"
#include "two_servers.hpp"

namespace test::redis {

using Words = RedisClient<Map>::Words;

inline Words words_of(std::string_view line) {
    Words words;
    for (std::size_t end = 0; end != std::string_view::npos; line.remove_prefix(end + 1))
        words.push_back(line.substr(0, end = line.find(' ')));
    return words;
}

inline std::string shown(const RedisReply& reply) {
    std::string text = concat(reply.is_error ? "error " : "", reply.is_nil ? "nil " : "",
                              reply.text.value_or("-"), " ", reply.integer, " [");
    for (const RedisReply& item : reply.items) text += shown(item);
    return text + "]";
}

TEST_CASE_METHOD(TwoServers, "a reply through the guard is the server's own", "[redis]") {
    RedisClient<Map> client(cache, addresses);
    for (const char* line : {"MSET {u}a 1 {u}b 9007199254740993",
                             "MGET {u}a {u}none {u}b",
                             "GET {u}b",
                             "rename {u}a {u}c",
                             "INCR {u}b",
                             "HINCRBY {u}h f -9007199254740993",
                             "HMGET {u}h g f",
                             "LPOP {u}c",
                             "EXISTS {u}c {u}c u",
                             "ZADD {u}z 0.1 x inf y",
                             "ZRANK {u}z x",
                             "ZRANK {u}z none",
                             "ZUNIONSTORE {u}all 2 {u}z {u}z",
                             "ZRANGE {u}all 0 -1 WITHSCORES",
                             "RPUSH {u}l c b",
                             "SORT {u}l BY nosort GET # GET {u}* STORE {u}s",
                             "LRANGE {u}s 0 -1",
                             "LMPOP 2 {u}none {u}l LEFT",
                             "LPOP {u}none 2",
                             "COPY {u}c {u}d",
                             "TYPE {u}d",
                             "BITFIELD {u}bits SET u53 0 9007199254740991 GET u53 0",
                             "XADD {u}x 1-1 BLOCK 1",
                             "XGROUP CREATE {u}x BLOCK 0",
                             "XREADGROUP GROUP BLOCK me STREAMS {u}x >",
                             "XREAD STREAMS {u}x 0",
                             "XINFO GROUPS {u}x",
                             "DEL {u}c {u}d"}) {
        CAPTURE(line);
        CHECK(shown(client.pipeline({words_of(line)}).at(0)) == shown(b.ask(words_of(line))));
    }
    a.command({"SET", "far", "42", "PXAT", "9223372036854775807"});
    CHECK_FAILS(bad_argument, "INEXACT", client.command({"PEXPIRETIME", "far"}));
}

TEST_CASE_METHOD(TwoServers, "a command that the guard cannot cover is refused first", "[redis]") {
    RedisClient<Map> client(cache, addresses);
    const std::vector<std::pair<const char*, const char*>> cases{
        {"MGET a b", "lacks the hash tag"},
        {"ZUNIONSTORE {u}z 1 z", "lacks the hash tag"},
        {"SORT {u}l GET name:*", "before the star"},
        {"SORT {u}l BY {u*}", "before the star"},
        {"SORT u GET u*", "before the star"},
        {"SORT {u}l STORE l", "lacks the hash tag"},
        {"COPY {u}a {u}b DB 1", "no guard sees"},
        {"MOVE a 1", "no guard sees"},
        {"BLPOP l 0", "poll with LPOP"},
        {"XREAD BLOCK 0 STREAMS x 0", "leave BLOCK out"},
        {"WATCH a", "transaction"},
        {"MULTI", "transaction"},
        {"EVAL return 1 a", "transaction"},
        {"SUBSCRIBE news", "RedisConnection"},
        {"FLUSHALL", "names no key"},
        {"BITFIELD bits INCRBY i64 0 1", "53 bits"}};
    for (const auto& one : cases)
        CHECK_FAILS(unsupported, one.second,
                    client.pipeline({{"SET", "first", "v"}, words_of(one.first)}));
    CHECK_FAILS(unsupported, "share a hash tag",
                client.transaction({{"SET", "a", "v"}, {"SET", "b", "v"}}));
    CHECK_FAILS(bad_argument, "number of arguments",
                client.transaction({{"SET", "a", "v"}, {"INCR", "a", "1"}}));
    CHECK(a.command({"DBSIZE"}).integer == 1);
    a.command({"CONFIG", "SET", "requirepass", "secret"});
    CHECK_FAILS(store_unavailable, "no password",
                RedisClient<Map>(cache, addresses).command({"GET", "a"}));
}

TEST_CASE_METHOD(TwoServers, "a transaction on a full server applies nothing", "[redis]") {
    RedisClient<Map> client(cache, addresses);
    const std::vector<RedisReply> replies =
        client.transaction({{"SET", "{u}a", "v"}, {"INCR", "{u}a"}, {"GET", "{u}a"}});
    CHECK((replies.at(1).is_error && replies.at(2).text == "v"));
    a.command({"CONFIG", "SET", "maxmemory", "1"});
    CHECK_FAILS(bad_argument, "applied nothing",
                client.transaction({{"SET", "{u}b", "v"}, {"DEL", "{u}a"}}));
    CHECK_FAILS(bad_argument, "OOM", client.pipeline({{"DEL", "{u}a"}, {"SET", "{u}b", "v"}}));
    CHECK(client.command({"GET", "{u}a"}).text == "v");
    CHECK(client.pipeline({{"DEL", "{u}a"}, {"unlink", "b"}}).at(0).integer == 1);
}

TEST_CASE_METHOD(TwoServers, "pipelines keep their order through a migration", "[redis]") {
    const Names keys = numbered("list:", 300);
    std::vector<Words> pushes;
    for (const char* item : {"first", "second"}) {
        for (const std::string& key : keys) pushes.push_back({"RPUSH", key, item});
    }
    std::atomic<bool> stop = false;
    std::atomic<std::int64_t> rounds = 0;
    std::int64_t wrong = 0;
    std::optional<Error> failure;
    std::thread writer([&] {
        failure = detail::attempt(ErrorCode::io_failure, [&] {
            RedisClient<Map> client(cache, addresses, {.patience = std::chrono::minutes(1)});
            for (; !stop; ++rounds) {
                const std::vector<RedisReply> lengths = client.pipeline(pushes);
                for (std::size_t i = 0; i < lengths.size(); ++i)
                    wrong += lengths[i].integer != 2 * rounds + (i < keys.size() ? 1 : 2) ? 1 : 0;
            }
        });
        stop = true;
    });
    const auto after_a_round = [&](const MigrationProgress& /*progress*/) {
        for (const std::int64_t seen = rounds; rounds == seen && !stop;) std::this_thread::yield();
    };
    const auto error = detail::attempt(ErrorCode::io_failure, [&] {
        move_to(Map{"a", "b"}, {.slices = 6, .on_progress = after_a_round, .transfers_at_once = 3});
    });
    stop = true;
    writer.join();
    REQUIRE(std::string(error ? error->what() : "") + (failure ? failure->what() : "") == "");
    CHECK(wrong == 0);
    for (const std::string& key : keys)
        REQUIRE((Map{"a", "b"}.locate(key) == "a" ? a : b).command({"LLEN", key}).integer ==
                2 * rounds);

    server_b.kill();
    const auto on_b = std::ranges::find(pushes, "b", [](const Words& push) {
        return Map{"a", "b"}.locate(push[1]);
    });
    const auto on_a = std::ranges::find(pushes, "a", [](const Words& push) {
        return Map{"a", "b"}.locate(push[1]);
    });
    RedisClient<Map> client(cache, addresses);
    CHECK_FAILS(store_unavailable, "refused", client.pipeline({*on_b, *on_a}));
    CHECK_FAILS(outcome_unknown, "some writes", client.pipeline({*on_a, *on_b}));
}

TEST_CASE_METHOD(TwoServers, "the manual's ACL rules suffice, and a missing right is named",
                 "[redis]") {
    const std::string manual = read_text_file(TESTS_DIRECTORY "/../docs/databases/redis.md");
    const auto as = [&](const std::string& user, const std::string& more) {
        const std::size_t start = manual.find("ACL SETUSER " + user);
        std::string rule = manual.substr(start, manual.find("\n\n", start) - start);
        rule = rule.substr(0, rule.find("\n`")) + " " + more;
        std::ranges::replace(rule, '\n', ' ');
        Words words = words_of(rule);
        std::erase(words, "");
        RedisAddresses own = addresses;
        for (auto& entry : own) {
            RedisConnection(entry.second).command({"ACL", "DELUSER", user});
            RedisConnection(entry.second).command(words);
            entry.second.user = user;
            entry.second.password = "PASSWORD";
        }
        return own;
    };
    const auto transfer = [&](const std::string& more) {
        RedisClient<Map>(cache, as("app", more))
            .transaction({{"SET", "{u}a", "v"}, {"ZUNIONSTORE", "{u}z", "1", "{u}y"}});
    };
    for (const std::string right :
         {"hmget", "sadd", "time", "evalsha", "script|load", "command|info", "command|getkeys"}) {
        const auto error =
            detail::attempt(ErrorCode::io_failure, [&] { transfer("+@sortedset -" + right); });
        REQUIRE(error);
        CHECK_THAT(error->what(), Catch::Contains(right, Catch::CaseSensitive::No));
    }
    CHECK_FAILS(bad_argument, "ZUNIONSTORE", transfer(""));
    CHECK(a.command({"DBSIZE"}).integer == 1);

    RedisClient<Map> client(cache, as("app", "+@list +@set +@sortedset +@stream"));
    const auto write = [&client](const MigrationProgress& /*progress*/) {
        client.pipeline({{"SET", "text", "v", "EX", "900"},
                         {"HSET", "hash", "f", "v"},
                         {"RPUSH", "list", "v"},
                         {"SADD", "set", "v"},
                         {"ZADD", "zset", "1", "v"},
                         {"XADD", "stream", "*", "f", "v"}});
    };
    const auto migrate = [&](const std::string& more) {
        RedisShards limited(as("migrator", more));
        return Migrator<Map, RedisShards>(shared, limited, {.on_progress = write})
            .migrate([](Map& map) { map = Map{"b"}; }, "test");
    };
    write({});
    b.command({"CONFIG", "SET", "save", "3600 1"});
    CHECK_FAILS(unsupported, "SPOP", migrate("-spop"));
    CHECK_THROWS_WITH(migrate("-hmget"), Catch::Contains("HMGET"));
    CHECK(migrate("").report.nodes.at(1).in_place == 6);
}

}  // namespace test::redis
#endif
