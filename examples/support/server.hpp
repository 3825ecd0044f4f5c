#pragma once

#include <chrono>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <optional>
#include <thread>

#include "process.hpp"
#include "scratch.hpp"
#include "socket.hpp"

namespace local {

/// A real server on a free loopback port, with a directory of its own.
class Server {
public:
    using Command = std::vector<std::string>;

    /// `command` gets the port and the directory.
    explicit Server(const std::function<Command(const std::string&, const Scratch&)>& command,
                    int kill_signal = SIGKILL)
        : command_(command(std::to_string(port_), directory_)), kill_signal_(kill_signal) {
        start();
    }

    /// Returns once it accepts connections.
    void start() {
        process_.emplace(command_, directory_ / "log", kill_signal_);
        for (int attempt = 0; attempt < 2000; ++attempt) {
            if (Socket().connect(port_)) return;
            std::this_thread::sleep_for(std::chrono::milliseconds(10));
        }
        std::string log;
        std::getline(std::ifstream(directory_ / "log"), log, '\0');
        throw std::runtime_error(command_[0] + " did not start: " + log);
    }

    /// As `kill -9` does.
    void kill() { process_.reset(); }

    void signal(int number) const { process_->signal(number); }
    [[nodiscard]] const Scratch& directory() const { return directory_; }
    [[nodiscard]] std::uint16_t port() const { return port_; }
    [[nodiscard]] std::string address() const { return "127.0.0.1:" + std::to_string(port_); }

private:
    Scratch directory_;
    std::uint16_t port_ = Socket::free_port();
    Command command_;
    int kill_signal_;
    std::optional<Process> process_;
};

inline Server::Command memcached(const std::string& port, const Scratch& /*directory*/) {
    // It refuses to run as root unless told to.
    return {"memcached", "-l", "127.0.0.1", "-p", port, "-U", "0", "-t", "1", "-u", "root"};
}

/// SHARDRING_REDIS names another version, or Valkey.
inline std::string redis_program() {
    const char* chosen =
        std::getenv("SHARDRING_REDIS");  // NOLINT(concurrency-mt-unsafe): nothing sets it
    return chosen != nullptr ? chosen : "redis-server";
}

inline Server::Command redis(const std::string& port, const Scratch& directory) {
    return {redis_program(),
            "--bind",
            "127.0.0.1",
            "--port",
            port,
            "--dir",
            directory / "",
            "--save",
            "",
            "--unixsocket",
            directory / "socket"};
}

/// With snapshots, as Redis comes.
inline Server::Command default_redis(const std::string& port, const Scratch& directory) {
    return {redis_program(), "--bind", "127.0.0.1", "--port", port, "--dir", directory / ""};
}

/// Loses no write when its process is killed.
inline Server::Command logging_redis(const std::string& port, const Scratch& directory) {
    Server::Command command = redis(port, directory);
    command.insert(command.end(), {"--appendonly", "yes", "--appendfsync", "no"});
    return command;
}

/// Loses no write that it has acknowledged.
inline Server::Command durable_redis(const std::string& port, const Scratch& directory) {
    return {redis_program(),
            "--bind",
            "127.0.0.1",
            "--port",
            port,
            "--dir",
            directory / "",
            "--save",
            "",
            "--appendonly",
            "yes",
            "--appendfsync",
            "always",
            "--auto-aof-rewrite-percentage",
            "0"};
}

}  // namespace local
