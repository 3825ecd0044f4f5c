#pragma once

#include <libpq-fe.h>

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <shardring/store/postgres_connection.hpp>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "server.hpp"

namespace local {

/// SHARDRING_POSTGRES names the folder with the programs of another version.
inline std::string postgres_program(const std::string& name) {
    const char* chosen =
        std::getenv("SHARDRING_POSTGRES");  // NOLINT(concurrency-mt-unsafe): nothing sets it
    return std::string(chosen != nullptr ? chosen : POSTGRES_PROGRAMS) + "/" + name;
}

/// A real PostgreSQL server. It outlasts being killed,
/// but not a crash of the machine.
class Postgres {
public:
    Postgres() : server_(create, SIGQUIT) {
        wait_until_ready();
        shardring::PostgresConnection(address("postgres", "admin")).query("CREATE ROLE app LOGIN");
    }

    /// A standby of the server at that address.
    explicit Postgres(const std::string& primary)
        : server_(
              [&primary](const std::string& port, const Scratch& directory) {
                  return prepare(
                      {"pg_basebackup", "--no-sync", "--checkpoint=fast", "--write-recovery-conf",
                       "--dbname", primary, "--pgdata", directory / "data"},
                      port, directory);
              },
              SIGQUIT) {
        wait_until_ready();
    }

    [[nodiscard]] std::string admin_address() const { return address("postgres", "admin"); }

    /// Makes a database that an ordinary user owns, and returns that user's address for it.
    [[nodiscard]] std::string create_database(const std::string& name,
                                              const std::string& options = "") const {
        shardring::PostgresConnection(address("postgres", "admin"))
            .query("CREATE DATABASE " + name + " OWNER app " + options);
        return address(name, "app");
    }

    /// PgBouncer in front of this server, pooling transactions.
    [[nodiscard]] Server start_pooler(const std::string& program) const {
        return Server([&](const std::string& port, const Scratch& directory) {
            std::filesystem::permissions(directory / "", std::filesystem::perms::all);
            std::ofstream(directory / "users") << R"("app" "")" << '\n';
            std::ofstream(directory / "ini")
                << "[databases]\n* = host=127.0.0.1 port=" << server_.port()
                << "\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = " << port
                << "\nunix_socket_dir =\npool_mode = transaction\nauth_type = trust\nauth_file = "
                << (directory / "users") << '\n';
            return unprivileged({program, directory / "ini"});
        });
    }

    void kill() { server_.kill(); }

    void start() {
        server_.start();
        wait_until_ready();
    }

private:
    /// PostgreSQL refuses to run as root.
    static Server::Command unprivileged(Server::Command command) {
        if (!command[0].starts_with('/')) command[0] = postgres_program(command[0]);
        if (::geteuid() == 0)
            command.insert(command.begin(), {"setpriv", "--reuid=65534", "--regid=65534",
                                             "--clear-groups", "--pdeathsig=QUIT"});
        return command;
    }

    static Server::Command create(const std::string& port, const Scratch& directory) {
        return prepare({"initdb", "--no-sync", "--auth=trust", "--username=admin",
                        "--encoding=UTF8", "--locale=C", directory / "data"},
                       port, directory);
    }

    /// Runs a command that makes the data directory, and returns the one that serves it.
    static Server::Command prepare(const Server::Command& command, const std::string& port,
                                   const Scratch& directory) {
        std::filesystem::permissions(directory / "", std::filesystem::perms::all);
        if (Process(unprivileged(command), directory / "log").wait() != 0)
            throw std::runtime_error(command[0] + " failed");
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
    Server server_;
};

/// Stops the other processes of one of our servers that meet a condition on pg_stat_activity.
inline std::vector<pid_t> pause_backends(const std::string& address, const std::string& condition) {
    const auto found = shardring::PostgresConnection(address).query(
        "SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid() AND " + condition);
    std::vector<pid_t> paused;
    for (std::size_t i = 0; i < found.size(); ++i)
        ::kill(paused.emplace_back(static_cast<pid_t>(found.number(i))), SIGSTOP);
    return paused;
}

inline void continue_backends(const std::vector<pid_t>& paused) {
    for (const pid_t process : paused) ::kill(process, SIGCONT);
}

}  // namespace local
