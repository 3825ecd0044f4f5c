#pragma once

// What the tests that extract.awk writes need besides the pages' own includes.
#include <shardring/store/json.hpp>
#include <shardring/store/text.hpp>

#include "../../examples/support/scratch.hpp"
#include "../../examples/support/server.hpp"
#include "../storages/planted_shards.hpp"
#include "../support/catch.hpp"

// What the guides leave to their reader.
using MyShards = test::PlantedShards;

struct MyMemcached : local::Server {
    MyMemcached() : local::Server(local::memcached) {}
};

#if defined(HAVE_REDIS) && defined(HAVE_POSTGRES)
#include "../../examples/support/postgres.hpp"

struct MyRedis : local::Server {
    MyRedis() : local::Server(local::redis) {}
};

class MyDatabases {
public:
    MyDatabases() {
        for (const char* name : {"layout", "db1", "db2", "db3"}) {
            urls_.push_back(server_.create_database(name));
            shardring::PostgresConnection(urls_.back())
                .query(shardring::read_text_file(TESTS_DIRECTORY "/../examples/bookshop.sql"));
        }
        shardring::PostgresConnection(urls_[1]).query(
            "INSERT INTO customers (email) SELECT generate_series(1, 100)");
        shardring::PostgresConnection(server_.admin_address())
            .query("GRANT SET ON PARAMETER session_replication_role TO app");
    }

    [[nodiscard]] const std::string& url(std::size_t number) const { return urls_.at(number); }

private:
    local::Postgres server_;
    std::vector<std::string> urls_;
};
#endif

class InScratchDirectory {
public:
    InScratchDirectory() { std::filesystem::current_path(scratch_ / ""); }
    InScratchDirectory(const InScratchDirectory&) = delete;
    InScratchDirectory& operator=(const InScratchDirectory&) = delete;
    ~InScratchDirectory() { std::filesystem::current_path(before_); }

private:
    std::filesystem::path before_ = std::filesystem::current_path();
    local::Scratch scratch_;
};

inline void load_any(std::string_view text) {
    static_cast<void>(
        shardring::from_json_text<shardring::AnyDistributor<std::string, std::string>>(text));
}
