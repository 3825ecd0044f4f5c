#include <CLI/CLI.hpp>
#include <filesystem>
#include <shardring/core/limits.hpp>
#include <shardring/core/version.hpp>
#include <shardring/migration/redis/guard_script.hpp>

#include "arguments.hpp"
#include "terminal.hpp"

namespace tool {
namespace {

namespace limits = shardring::limits;

/// Declares the commands, and remembers which one the command line chose.
class CommandLine {
public:
    CommandLine() {
        app_.set_version_flag(
            "--version", concat("shardring ", SHARDRING_VERSION_MAJOR, ".", SHARDRING_VERSION_MINOR,
                                ".", SHARDRING_VERSION_PATCH));
        app_.require_subcommand(0, 1);
        app_.footer(
            "Without a command it compares. \"shardring COMMAND --help\" has an example.\n"
            "A MAP is a file, - for standard input, a store (a directory, a redis:// or "
            "postgresql:// URL or\n"
            "a cluster file, perhaps with @VERSION), or twemproxy:FILE, nginx:FILE, cassandra:FILE "
            "or\n"
            "redis-cluster:FILE, perhaps with #NAME, or kafka:PARTITIONS or "
            "librdkafka:PARTITIONS.");
        json_flag(app_);
        declare_compare(app_);
        declare_compare(command("compare",
                                "How many keys each scheme moves when nodes join or leave",
                                "--keys keys.txt --nodes 8 --to 10", compare));
        declare_map_commands();
        declare_what_if_commands();
        declare_store_commands();
        declare_cluster_commands();
        declare_recovery_commands();
    }

    void run(int argc, char** argv) {
        // CLI11 would split a key such as "[1,2]" into two. A zero byte, which no argument
        // can hold, hides the bracket from it, and is taken off again.
        Strings arguments(std::make_reverse_iterator(argv + argc),
                          std::make_reverse_iterator(argv + 1));
        for (std::string& argument : arguments)
            argument.append(argument.ends_with(']') ? 1 : 0, '\0');
        std::vector<CLI::App*> apps = app_.get_subcommands([](CLI::App*) { return true; });
        apps.push_back(&app_);
        for (CLI::App* app : apps) {
            for (CLI::Option* option : app->get_options())
                option->transform(
                    [](const std::string& value) { return value.substr(0, value.find('\0')); });
        }
        try {
            app_.parse(arguments);
        } catch (const CLI::Success& request) {
            app_.exit(request);
            return;
        } catch (const CLI::ExtrasError& error) {
            fail(ErrorCode::bad_argument, shardring::text::printable(error.what()),
                 "; --help lists the commands and their options");
        }
        given_.command_line = argv;
        chosen_(chosen_name_, given_);
    }

private:
    using Action = void (*)(const std::string& name, const Arguments& given);

    static void compare(const std::string& /*name*/, const Arguments& given) {
        compare_command(given);
    }

    void json_flag(CLI::App& app) { app.add_flag("--json", given_.json, "Print only JSON"); }

    CLI::App& command(const std::string& name, const std::string& purpose,
                      const std::string& example, Action action) {
        CLI::App& added = *app_.add_subcommand(name, purpose);
        added.group(group_)
            ->footer(concat("Example: shardring ", name, " ", example))
            ->callback([this, name, action] {
                chosen_name_ = name;
                chosen_ = action;
            });
        json_flag(added);
        return added;
    }

    /// Plain decimal: CLI11 alone would read "010" as 8.
    template <class Counts>
    static CLI::Option* count(CLI::App& app, const char* name, Counts& value, const char* help,
                              std::uint64_t limit) {
        const auto check = [limit](std::string& written) {
            const auto number = shardring::text::parse_integer<std::uint64_t>(written).value_or(0);
            if (number == 0 || number > limit)
                return concat(quote(written), " is not a count from 1 to ", limit);
            written = concat(number);
            return std::string();
        };
        return app.add_option(name, value, help)->transform(CLI::Validator(check, ""));
    }

    CLI::App& about(CLI::App& app, const char* name, const char* help) {
        app.add_option(name, given_.subject, help)->required();
        return app;
    }

    CLI::Option* key_options(CLI::App& app) {
        app.add_flag("--int-keys", given_.integer_keys,
                     "Take the keys as 64-bit integers, not as text");
        KeyFile& file = given_.keys;
        auto* keys = app.add_option("--keys", file.path,
                                    "Your keys, one a line or in a table; - is standard input")
                         ->type_name("FILE");
        app.add_flag("--lines-are-keys", file.lines_are_keys,
                     "Take the keys as they are, even if they look like a log's lines or JSON")
            ->needs(keys);
        const auto of_table = [keys](CLI::Option* option) {
            return option->needs(keys)->group("If the keys are in a table");
        };
        of_table(app.add_option("--key-column", file.key_column, "Its name, or its number from 1"));
        of_table(app.add_option("--size-column", file.size_column, "The same for each row's size"));
        of_table(
            app.add_option("--delimiter", file.delimiter,
                           "What separates the columns (default: a tab, a semicolon or a comma)"));
        of_table(app.add_flag("--header", file.header, "The first row names the columns"))
            ->excludes(of_table(app.add_flag("--no-header", file.no_header, "It holds a key")));
        return keys;
    }

    void replica_options(CLI::App& app, const char* name = "--replicas") {
        auto* copies =
            count(app, name, given_.replicas, "How many nodes hold each key", limits::nodes);
        app.add_flag("--by-node", given_.by_node, "Spread the copies without regard to zones")
            ->needs(copies)
            ->excludes(app.add_flag("--by-zone", given_.by_zone, "Spread the copies over zones")
                           ->needs(copies));
    }

    CLI::Option* chart_option(CLI::App& app) {
        return app.add_option("--chart", given_.chart, "Where to write an SVG chart")
            ->type_name("FILE");
    }

    CLI::Option* budget_option(CLI::App& app) {
        return app
            .add_option("--budget", given_.budget,
                        "The most of all load that the balance may move, from 0 to 1 (default: 1)")
            ->type_name("FRACTION");
    }

    /// One value for each use, so that the option cannot swallow the arguments after it.
    static void repeated(CLI::App& app, const char* name, Strings& values, const char* form,
                         const char* help) {
        app.add_option(name, values, concat(help, "; repeat the option for several"))
            ->type_name(form)
            ->expected(1)
            ->take_all()
            ->allow_extra_args(false);
    }

    void member_options(CLI::App& app) {
        repeated(app, "--weight", given_.edits.weight, "NODE=W", "Set a node's weight");
        repeated(app, "--zone", given_.edits.zone, "NODE=ZONE", "Set a node's zone");
    }

    void edit_options(CLI::App& app) {
        repeated(app, "--add", given_.edits.add, "NODE", "Add a node");
        repeated(app, "--remove", given_.edits.remove, "NODE", "Remove a node");
        member_options(app);
        repeated(app, "--add-dedicated", given_.edits.add_dedicated, "NODE",
                 "Add a node to a directory, for listed keys only");
        repeated(app, "--assign", given_.edits.assign, "KEY=NODE", "List a key in a directory");
        app.add_flag("--dry-run", given_.dry_run, "Only say what would move");
    }

    void declare_compare(CLI::App& app) {
        key_options(app);
        auto* nodes = count(app, "--nodes", given_.nodes, "Nodes before the change", limits::nodes);
        count(app, "--to", given_.to, "Nodes after it (default: one more)", limits::nodes)
            ->needs(nodes);
        auto* vnodes = count(app, "--vnodes", given_.vnode_counts,
                             "Points of each node on the ring (default: 160); several, such as "
                             "10,100,1000, are compared with each other",
                             limits::points)
                           ->delimiter(',')
                           ->allow_extra_args(false);
        auto* chart = chart_option(app);
        auto* before = app.add_option("--before", given_.subject, "With --after, the same as diff")
                           ->type_name("MAP");
        before
            ->needs(app.add_option("--after", given_.other, "The map after the change")
                        ->type_name("MAP")
                        ->needs(before))
            ->excludes(nodes)
            ->excludes(vnodes)
            ->excludes(chart);
    }

    void declare_map_commands() {
        group_ = "Maps";
        CLI::App& make = about(
            command("new", "Write a new map",
                    "map.json --kind ring cache-a cache-b cache-c --weight cache-c=2", map_command),
            "FILE", "Where to write it");
        make.add_option("NODE", given_.items, "The nodes' ids")->required();
        make.add_option(
            "--kind", given_.kind,
            "ring (the default), partitions, partition_table, maglev, rendezvous, jump or modulo");
        count(make, "--vnodes", given_.vnodes, "Points of each node on a ring", limits::points);
        make.add_option("--seed", given_.seed, "The hash's seed; give each layer of maps its own")
            ->type_name("UINT");
        replica_options(make);
        member_options(make);
        make.add_flag("--int-keys", given_.integer_keys, "The directory's keys are integers")
            ->needs(make.add_flag("--directory", given_.list,
                                  "Put a directory over it, so that keys can be listed"));
        make.add_flag("--force", given_.force, "Replace the file if it exists");

        CLI::App& edit =
            about(command("edit", "Change a map's file, and say what that moves",
                          "map.json --add cache-d --remove cache-a --dry-run", map_command),
                  "FILE", "The map");
        edit_options(edit);
        key_options(edit);
        edit.add_option("--output", given_.output, "Write the new map here, and leave FILE alone")
            ->type_name("FILE");

        CLI::App& balance =
            about(command("balance", "Even out a map's load, by moving little",
                          "map.json --keys requests.txt --output new.json", map_command),
                  "MAP", "The map");
        balance.add_option("--output", given_.output, "Where to write the new map")
            ->type_name("FILE")
            ->required();
        auto* sample = key_options(balance);
        balance
            .add_flag("--complete", given_.complete,
                      "The keys are a complete list, and no sample of requests")
            ->needs(sample);
        balance
            .add_flag(
                "--requests", given_.requests,
                "The keys are a sample of requests, even if they have sizes and do not repeat")
            ->needs(sample)
            ->excludes("--complete");
        budget_option(balance);
        chart_option(balance);

        CLI::App& locate = about(command("locate", "Print each key with its owner",
                                         "map.json user:42 user:43", map_command),
                                 "MAP", "The map");
        locate.add_option("KEY", given_.items, "Keys");
        key_options(locate);
        replica_options(locate);

        CLI::App& diff = about(
            command("diff", "What moves from one map to another",
                    "twemproxy:old.yml twemproxy:new.yml --keys keys.txt --list", map_command),
            "BEFORE", "The map today");
        diff.add_option("AFTER", given_.other, "The map after the change")->required();
        auto* keys = key_options(diff);
        diff.add_flag("--list", given_.list, "Print each key that moves, with from and to")
            ->needs(keys);
        diff.add_flag("--ranges", given_.ranges, "Print the exact ranges that move")
            ->excludes(keys);
        replica_options(diff);
        chart_option(diff);

        CLI::App& show = about(command("show", "A map's nodes, zones, shares and fingerprint",
                                       "nginx:nginx.conf#backend --chart ring.svg", map_command),
                               "MAP", "The map");
        key_options(show);
        chart_option(show);
    }

    void declare_what_if_commands() {
        group_ = what_if;
        CLI::App& replay = command("replay", "What a change does to a cache's hit rate",
                                   "old.json new.json --keys requests.txt", map_command);
        auto* before =
            replay.add_option("BEFORE", given_.subject,
                              "The map today; without maps, it compares modulo and the ring");
        before->needs(replay.add_option("AFTER", given_.other, "The map after the change"));
        key_options(replay);
        count(replay, "--nodes", given_.nodes, "Nodes before the change (default: 4)",
              limits::nodes)
            ->excludes(before);
        count(replay, "--to", given_.to, "Nodes after it (default: one more)", limits::nodes)
            ->excludes(before);
        count(replay, "--at", given_.at, "Change the map after so many requests (default: half)",
              std::uint64_t{1} << 60);
        count(replay, "--capacity", given_.capacity,
              "The keys that a node holds, or with --size-column their size (default: no limit)",
              std::uint64_t{1} << 53);
        chart_option(replay);

        key_options(about(command("lose", "The worst node and the worst zone to lose",
                                  "map.json --keys keys.txt", map_command),
                          "MAP", "The map"));
    }

    void declare_store_commands() {
        group_ = "Shared maps";
        const char* store = "A directory, a URL or a cluster file";
        count(about(command("history", "A store's versions, with who, when and why",
                            "cluster.json --last 10", map_command),
                    "STORE", store),
              "--last", given_.count, "How many versions (default: 1000)", 1'000'000'000);
        count(about(command("prune", "Delete a store's old versions", "cluster.json --keep 1000",
                            map_command),
                    "STORE", store),
              "--keep", given_.count, "How many versions to keep at least", 1'000'000'000)
            ->required();
    }

    CLI::App& cluster(const char* name, const char* purpose, const std::string& example) {
        return about(command(name, purpose, "cluster.json" + example, cluster_command), "CLUSTER",
                     "The file that names the store, the shards and the tables");
    }

    CLI::App& with_node(CLI::App& app) {
        app.add_option("NODE", given_.other, "A node's id")->required();
        return app;
    }

    CLI::App& run_options(CLI::App& app) {
        count(app, "--rate", given_.rate, "The most bytes to copy in a second",
              std::uint64_t{1} << 40);
        count(app, "--max-freeze", given_.max_freeze,
              "Give a freeze up after so many milliseconds (default: 5000)", 3'600'000);
        count(app, "--batch-rows", given_.batch_rows,
              "Rows to copy at a time (default: 1000, and 20000 on PostgreSQL)", limits::slots);
        count(app, "--transfers-at-once", given_.transfers_at_once,
              "Fewer take less memory (default: 256)", limits::slots);
        app.add_flag("--clear-leftovers", given_.clear_leftovers,
                     "Delete a target's rows even where their source lacks them");
        app.add_flag("--accept-unsaved", given_.accept_unsaved,
                     "Delete the old rows even where a server forbids making the copy durable");
        app.add_flag("--accept-false-deletes", given_.accept_false_deletes,
                     "Even if subscribers would take the rows that move for deleted");
        return app;
    }

    void declare_cluster_commands() {
        group_ = "Resharding a database";
        CLI::App& init =
            cluster("init", "Enrol the shards, and the first time publish a layout", " map.json");
        init.add_option("MAP", given_.other,
                        "The first map, which must say where the rows are today");
        replica_options(init, "--copies");

        CLI::App& migrate =
            run_options(cluster("migrate", "Change the map, and move the rows to match",
                                " --add db4 --reason 'more traffic'"));
        edit_options(migrate);
        auto* balance =
            migrate.add_flag("--balance", given_.balance,
                             "After any other changes, even out the bytes on the shards");
        budget_option(migrate)->needs(balance);
        migrate
            .add_flag("--by-node", given_.by_node, "When zones first come: the copies ignore them")
            ->excludes(migrate.add_flag("--by-zone", given_.by_zone, "Or they spread over them"));
        migrate
            .add_option("--to", given_.edits.replace_with,
                        "Start from this map in place of today's")
            ->type_name("MAP");
        count(migrate, "--max-row-bytes", given_.max_row_bytes,
              "The largest row that may move (default on Redis: 8388608)", std::uint64_t{1} << 40);
        migrate.add_flag("--accept-one-way", given_.accept_one_way,
                         "Even if the old nodes could not take their rows back");
        migrate.add_option("--reason", given_.reason, "Why, for the history");
        count(migrate, "--slices", given_.slices, "Transfers for each pair of nodes (default: 1)",
              65536);

        for (CLI::App* carry_on :
             {&cluster("resume", "Carry a migration on, from any machine", ""),
              &cluster("abort", "Undo a migration, and move its rows back", "")})
            run_options(*carry_on)
                .add_option("--numbering", given_.numbering,
                            "The answer, if you are asked which rule a stored migration follows")
                ->check(CLI::IsMember({"runs", "pairs"}));
        about(command("status", "How far a migration has come", "cluster.json",
                      [](const std::string& name, const Arguments& given) {
                          // A cluster file also tells where the shards are.
                          std::filesystem::is_regular_file(given.subject)
                              ? cluster_command(name, given)
                              : map_command(name, given);
                      }),
              "STORE", "A directory, a URL or a cluster file");
        cluster("verify", "Check that every row is on its holders, and nowhere else", "");
        CLI::App& assign = cluster(
            "assign-new", "List a key that has no rows yet, even during a migration", " acme db2");
        assign.add_option("KEY", given_.items, "The key")
            ->required()
            ->expected(1)
            ->allow_extra_args(false);
        with_node(assign);
        command("redis-script", "Print the script by which any client reaches a Redis shard",
                "> guard.lua", [](const std::string& /*name*/, const Arguments& given) {
                    const std::string script(shardring::redis_guard_script);
                    print_result(given.json, {{"script", script}}, script);
                });
    }

    void declare_recovery_commands() {
        group_ = "Mending a database";
        with_node(
            cluster("mark-lost", "Do without a node that is gone for good; stop it first", " db3"))
            .add_flag("--accept-loss", given_.force, "Even if it held the last copy of some rows");
        with_node(cluster("trust", "Say that a node's rows are the sound ones", " db2"))
            .add_flag("--accept-loss", given_.force,
                      "Even if it has deleted rows that their new holder has lost");
        with_node(cluster("clear-misplaced", "Delete a node's rows that belong elsewhere", " db1"))
            .add_flag("--accept-loss", given_.force,
                      "Even those that their holders lack or have otherwise");
        with_node(cluster("rejoin", "Let a new, empty server stand in for a lost node", " db3"));
        CLI::App& restore =
            cluster("restore", "Publish a layout over a store that is damaged or was lost",
                    " cluster.json@41");
        restore
            .add_option("MAP", given_.other, "A map or a layout that says where the rows are now")
            ->required();
        replica_options(restore, "--copies");
        restore.add_flag("--accept-loss", given_.force,
                         "Even if it hides rows; wiped nodes are marked lost");
        cluster("keep-one-copy", "Go from several copies of each row to one", "")
            .add_flag("--accept-loss", given_.force, "Even where the other copies differ from it");
    }

    CLI::App app_{"Where keys go, what moves when nodes change, and moving them.", "shardring"};
    Arguments given_;
    static constexpr const char* what_if = "What a change would cost";
    /// The heading in --help for the commands that are declared next.
    std::string group_ = what_if;
    std::string chosen_name_;
    Action chosen_ = compare;
};

}  // namespace
}  // namespace tool

int main(int argc, char** argv) {
    try {
        tool::ProgressLine::get().keep_moving();
        tool::CommandLine().run(argc, argv);
        tool::show_progress("");
        if (std::cout.flush()) return 0;
        std::cerr << "shardring: cannot write to standard output\n";
    } catch (const shardring::Error& error) {
        tool::show_progress("");
        std::cerr << error.what()
                  << (error.code() == shardring::ErrorCode::numbering_in_doubt
                          ? " (give it to resume or abort as --numbering)\n"
                          : "\n");
    } catch (const std::exception& error) {
        tool::show_progress("");
        std::cerr << "shardring: " << shardring::text::printable(error.what()) << '\n';
    }
    return 1;
}
