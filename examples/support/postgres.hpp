#pragma once

#include <libpq-fe.h>

#include <chrono>
#include <filesystem>
#include <shardring/store/postgres_connection.hpp>
#include <stdexcept>
#include <string>
#include <thread>

#include "server.hpp"

namespace local {

/// A real PostgreSQL server, from the programs in POSTGRES_PROGRAMS. It outlasts being killed,
/// but not a crash of the machine.
class Postgres {
public:
    Postgres() {
        wait_until_ready();
        shardring::PostgresConnection(address("postgres", "admin")).query("CREATE ROLE app LOGIN");
    }

    /// Makes a database that an ordinary user owns, and returns that user's address for it.
    [[nodiscard]] std::string create_database(const std::string& name) const {
        shardring::PostgresConnection(address("postgres", "admin"))
            .query("CREATE DATABASE " + name + " OWNER app");
        return address(name, "app");
    }

    void kill() { server_.kill(); }

    void start() {
        server_.start();
        wait_until_ready();
    }

private:
    /// PostgreSQL refuses to run as root.
    static Server::Command unprivileged(Server::Command command) {
        command[0] = POSTGRES_PROGRAMS "/" + command[0];
        if (::geteuid() == 0)
            command.insert(command.begin(), {"setpriv", "--reuid=65534", "--regid=65534",
                                             "--clear-groups", "--pdeathsig=QUIT"});
        return command;
    }

    static Server::Command create(const std::string& port, const Scratch& directory) {
        std::filesystem::permissions(directory / "", std::filesystem::perms::all);
        if (Process(unprivileged({"initdb", "--no-sync", "--auth=trust", "--username=admin",
                                  "--encoding=UTF8", "--locale=C", directory / "data"}),
                    directory / "log")
                .wait() != 0)
            throw std::runtime_error("initdb failed");
        return unprivileged({"postgres", "-D", directory / "data", "-h", "127.0.0.1", "-p", port,
                             "-k", "", "-c", "fsync=off"});
    }

    [[nodiscard]] std::string address(const std::string& database, const std::string& user) const {
        return "postgresql://" + user + "@127.0.0.1:" + std::to_string(server_.port()) + "/" +
               database;
    }

    void wait_until_ready() const {
        for (int attempt = 0; attempt < 12'000; ++attempt) {
            if (PQping(address("postgres", "admin").c_str()) == PQPING_OK) return;
            std::this_thread::sleep_for(std::chrono::milliseconds(10));
        }
        throw std::runtime_error("PostgreSQL did not get ready");
    }

    /// SIGQUIT is its crash: every process ends at once, and the next start replays the log.
    Server server_{create, SIGQUIT};
};

}  // namespace local
