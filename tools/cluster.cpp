#include <chrono>
#include <csignal>
#include <cstdlib>
#include <shardring/migration/migrator.hpp>
#include <shardring/store/json.hpp>
#ifdef HAVE_HIREDIS
#include <shardring/migration/redis_shards.hpp>
#endif
#ifdef HAVE_LIBPQ
#include <shardring/migration/postgres_shards.hpp>
#endif

#include "cluster_file.hpp"
#include "commands.hpp"
#include "keys/key_reader.hpp"
#include "report.hpp"
#include "shard_balance.hpp"
#include "status.hpp"

namespace tool {
namespace {

using namespace shardring;

volatile std::sig_atomic_t asked_to_stop = 0;

/// Lets the migrator open its gates first. A second signal ends the process at once.
void stop_gently_on_signals() {
    struct sigaction action {};
    action.sa_handler = [](int /*signal*/) { asked_to_stop = 1; };
    action.sa_flags = static_cast<int>(SA_RESETHAND) | SA_RESTART;
    for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

/// With what holds the step up, if something has failed since it last got further.
void show_step(const MigrationProgress& progress) {
    const MigrationActivity& now = progress.activity;
    const bool is_held_up = now.failed_at >= now.advanced_at;
    show_progress(step_text(now) + (is_held_up ? "; " + text::printable(now.failure) : ""));
}

MigratorOptions migrator_options(const Arguments& given) {
    const char* user = std::getenv("USER");  // NOLINT(concurrency-mt-unsafe): nothing sets it
    MigratorOptions options{.name = user != nullptr ? user : "shardring",
                            .slices = given.slices,
                            .batch_rows = given.batch_rows,
                            .bytes_per_second = given.rate,
                            .on_progress = show_step,
                            .clear_leftovers = given.clear_leftovers,
                            .count_rows = true,
                            .accept_unsaved = given.accept_unsaved,
                            .should_stop = [] { return asked_to_stop != 0; },
                            .max_row_bytes = given.max_row_bytes,
                            .accept_one_way = given.accept_one_way,
                            .accept_false_deletes = given.accept_false_deletes};
    if (given.max_freeze != 0) options.max_freeze = std::chrono::milliseconds(given.max_freeze);
    if (given.transfers_at_once != 0) options.transfers_at_once = given.transfers_at_once;
    return options;
}

void print_plan(const MigrationPreview<Map>& plan, const Description& more, bool as_json) {
    Json json{{"rows", plan.rows},
              {"bytes", plan.bytes},
              {"notes", Json::array()},
              {"transfers", Json::array()}};
    std::string notes;
    for (const std::string& note : plan.notes) {
        json["notes"].push_back(json_text(note));
        notes += concat(notes.empty() ? "\n" : "", note, "\n");
    }
    std::vector<Strings> rows{{"transfer", "sources", "gains", "losses"}};
    for (const Transfer<Map>& transfer : plan.transfers()) {
        Json entry{{"id", transfer.id}};
        rows.push_back({concat(transfer.id)});
        for (const Strings* nodes : {&transfer.sources, &transfer.gains, &transfer.losses}) {
            Json& list = entry[rows[0][rows.back().size()]] = Json::array();
            rows.back().emplace_back();
            for (const std::string& node : *nodes) {
                rows.back().back() += (list.empty() ? "" : " ") + node;
                list.push_back(json_text(node));
            }
        }
        json["transfers"].push_back(entry);
    }
    json.update(more.json);
    print_result(as_json, json,
                 concat(plan.transfers().size(), " transfers would copy ", plan.rows,
                        " rows, of about ", plan.bytes, " bytes; nothing was changed\n\n",
                        text::text_table(rows), notes, more.text));
}

/// The commands that act on one cluster's shards.
template <class Shards>
class Operator {
public:
    Operator(const ClusterFile& file, Shards& shards, const Arguments& given, bool may_create)
        : file_(file), shards_(shards), given_(given), store_(open_store(file.store, may_create)) {}

    void run(const std::string& name) {
        if (name == "status")
            return print_status(given_, migrator_.unfit_nodes(std::chrono::seconds(2)));
        if (name == "init") return init();
        if (name == "restore") return restore();
        if (name == "verify") return verify();
        if (name == "migrate") return gently([this] { migrate(); });
        if (name == "resume" || name == "abort") {
            const bool running = shared_.read().map.plan() != nullptr;
            if (running && !given_.numbering.empty())
                migrator_.choose_numbering(given_.numbering == "runs" ? Numbering::runs
                                                                      : Numbering::pairs);
            return gently([&] {
                report_end(running, [&] {
                    return name == "abort" ? migrator_.abort() : migrator_.resume(shard_ids());
                });
            });
        }
        if (name == "keep-one-copy") {
            migrator_.keep_one_copy(loss());
            return report("each row has one copy");
        }
        const std::string& node = given_.other;
        if (name == "mark-lost") migrator_.mark_lost(node, loss());
        if (name == "trust") migrator_.trust(node, loss());
        if (name == "clear-misplaced")
            return report(concat(migrator_.clear_misplaced(node, loss()),
                                 " rows were deleted from ", quote(node)));
        if (name == "assign-new")
            migrator_.assign_new(
                parse_key(tenant_type(), spell_tenant(file_.tenants, given_.items.at(0))), node);
        if (name == "rejoin") migrator_.rejoin(node);
        report(concat(name, " ", quote(node), ": done"));
    }

private:
    using Change = std::function<void(Map&)>;

    [[nodiscard]] KeyType tenant_type() const {
        return file_.tenants == TenantType::integer ? integer_keys() : KeyType();
    }

    [[nodiscard]] DataLoss loss() const {
        return given_.force ? DataLoss::accept : DataLoss::refuse;
    }

    [[nodiscard]] Strings shard_ids() const {
        Strings ids;
        for (const auto& shard : file_.shards) ids.push_back(shard.first);
        return ids;
    }

    template <std::invocable Work>
    void gently(const Work& work) const {
        stop_gently_on_signals();
        try {
            work();
        } catch (const Error& error) {
            if (error.code() != ErrorCode::interrupted) throw;
            if (shared_.read().map.plan() == nullptr)
                fail(error.code(), "interrupted; no migration is running");
            fail(error.code(), "interrupted, and writes go through; run \"shardring resume ",
                 text::printable(given_.subject), "\" to go on, or abort to go back");
        }
    }

    void verify() const {
        const ClusterReport found = migrator_.verify(shard_ids());
        report(found.ok() ? "all is well" : "not all is well", report_json(found),
               report_text(found));
        std::cout.flush();
        detail::refuse_unless_ok({.report = found}, "");
    }

    void report(const std::string& words, Json json = Json::object(),
                const std::string& more = "") const {
        json["version"] = store_->newest();
        json.update(balance_.json);
        print_result(given_.json, json,
                     concat(words, " (version ", store_->newest(), ")\n", more, balance_.text));
    }

    template <std::invocable Run>
    void report_end(bool running, const Run& run) const {
        try {
            print_end(running, run());
        } catch (const BadReport& error) {
            print_end(running, error.progress());
            std::cout.flush();
            throw;
        }
    }

    void print_end(bool running, const MigrationProgress& done) const {
        if (!running)
            return report("no migration is running", report_json(done.report),
                          done.report.ok() ? "" : report_text(done.report));
        const double freeze =
            std::chrono::duration<double, std::milli>(done.longest_freeze).count();
        Json json{{"aborted", done.checkpoint.aborting},
                  {"rows", done.rows_copied},
                  {"bytes", done.bytes_copied},
                  {"longest_freeze_ms", freeze}};
        json.update(report_json(done.report));
        const char* end = done.checkpoint.aborting ? "aborted" : "finished";
        report(concat(done.report.ok() ? end : "ended, but not all is well", ": ", done.rows_copied,
                      " rows and ", done.bytes_copied, " bytes copied, writes held for at most ",
                      text::fixed(freeze, 1), " ms"),
               json, report_text(done.report));
    }

    void check_map(const Map& map) const {
        if (key_type_of(map).value_or(tenant_type()) != tenant_type())
            fail(ErrorCode::bad_argument, "the map's keys are ", key_type_of(map)->to_json().dump(),
                 ", but the cluster's are ", tenant_type().to_json().dump());
        for (const std::string& node : map.nodes()) {
            if (!file_.shards.contains(node))
                fail(ErrorCode::unknown_node, "node ", quote(node), " is not among the shards of ",
                     quote(given_.subject));
        }
    }

    [[nodiscard]] Layout given_layout() const {
        const NamedMap named = open_map(given_.other);
        check_map(named.map);
        return named.layout.value_or(
            Layout(named.map, {std::max<std::size_t>(given_.replicas, 1), given_.spread()}));
    }

    void init() {
        const bool is_new = store_->newest() == 0;
        if (is_new == given_.other.empty())
            fail(ErrorCode::bad_argument,
                 is_new ? "the store has no layout yet, so give the first map too"
                        : "the store has a layout already; leave out the map to enrol new shards, "
                          "or use migrate");
        const Strings nodes = shard_ids();
        std::string notes;
        if (is_new) {
            migrator_.init(given_layout(), nodes);
        } else {
            const Layout layout = shared_.read().map;
            for (const std::string& node : nodes) {
                if (!layout.is_lost(node)) migrator_.enrol(node);
            }
            for (const std::string& note : migrator_.prepare()) notes += note + "\n";
        }
        report("the shards are enrolled", Json::object(), notes);
    }

    void restore() {
        migrator_.restore(given_layout(), shard_ids(), loss());
        report("restored");
    }

    void name_spread() const {
        const auto spread = given_.spread();
        if (!spread || shared_.read().map.replication().spread == spread) return;
        if (given_.dry_run)
            fail(ErrorCode::bad_argument,
                 "a dry run changes nothing, so it cannot name the "
                 "spread; run migrate with only that option first");
        shared_.update([&](Layout& layout) { layout = layout.with_spread(*spread); },
                       {migrator_options(given_).name, "name the spread"});
    }

    void migrate() {
        Edits edits = given_.edits;
        for (std::string& setting : edits.assign) {
            const std::size_t sign = std::min(setting.find('='), setting.size());
            setting.replace(0, sign, spell_tenant(file_.tenants, setting.substr(0, sign)));
        }
        name_spread();
        const auto change = [&](Map& map) {
            apply_edits(edits, map);
            check_map(map);
        };
        if (given_.balance) return migrate_evenly(change);
        carry_out(change);
    }

    void migrate_evenly(const Change& edit) {
        const Map today = *shared_.read().map.map();
        Map next = today;
        edit(next);
        auto sizes = migrator_.row_sizes();
        const Description found = balance_shards(
            today, next, [&sizes](const UseSize& use) { return sizes.next_page(use); }, given_);
        balance_ = {{{"balance", found.json}}, found.text};
        if (to_json_text(next) == to_json_text(today))
            return report(found.json["budget_ran_out"] == true
                              ? "nothing can move within the budget"
                              : "nothing needs to move",
                          {{"rows", 0}, {"bytes", 0}});
        carry_out([&](Map& map) { map = with_new_tenants(next, today, map); });
    }

    void carry_out(const Change& change) {
        if (given_.dry_run) return print_plan(migrator_.preview(change), balance_, given_.json);
        report_end(true, [&] {
            return migrator_.migrate(change, given_.reason.empty() ? "migrate" : given_.reason);
        });
    }

    const ClusterFile& file_;
    Shards& shards_;
    const Arguments& given_;
    /// What `--balance` has found, to go with the result.
    Description balance_;
    std::shared_ptr<Store> store_;
    SharedMap<Layout> shared_{store_};
    Migrator<Map, Shards> migrator_{shared_, shards_, migrator_options(given_)};
};

}  // namespace

void cluster_command([[maybe_unused]] const std::string& name, const Arguments& given) {
    const ClusterFile file = read_cluster_file(given.subject);
    [[maybe_unused]] const auto run = [&]<class Shards>(Shards shards) {
        Operator<Shards>(file, shards, given, name == "init" || name == "restore").run(name);
    };
#ifdef HAVE_HIREDIS
    if (file.is_redis) {
        RedisAddresses addresses;
        for (const auto& [id, url] : file.shards) {
            RedisAddress& address = addresses[id] = redis_address(url);
            address.timeout = file.timeout;
        }
        return run(RedisShards(addresses));
    }
#endif
#ifdef HAVE_LIBPQ
    if (!file.is_redis) {
        std::vector<PostgresTable> tables;
        for (const ClusterFile::Table& table : file.tables)
            tables.push_back({table.name, table.tenant_column, table.schema});
        return run(PostgresShards<DynamicKey>(file.shards, tables, file.tenants, file.timeout));
    }
#endif
    if (name == "status") return print_status(given, {});
    fail(ErrorCode::unsupported, "this shardring was built without ",
         file.is_redis ? "hiredis" : "libpq", "; install it, and build again");
}

}  // namespace tool
