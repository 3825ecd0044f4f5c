#pragma once

#include <map>
#include <optional>
#include <stdexcept>
#include <string>

#include "server.hpp"

namespace local {

/// A real memcached server, and a connection to it. Keys and values must be plain words.
class Memcached {
public:
    Memcached() { connect(); }

    [[nodiscard]] std::optional<std::string> get(const std::string& key) {
        const std::string reply = ask("get " + key + "\r\n", "END\r\n");
        if (!reply.starts_with("VALUE")) return std::nullopt;
        const std::size_t start = reply.find('\n') + 1;
        return reply.substr(start, reply.find('\r', start) - start);
    }

    void set(const std::string& key, const std::string& value) {
        ask("set " + key + " 0 0 " + std::to_string(value.size()) + "\r\n" + value + "\r\n",
            "\r\n");
    }
    void erase(const std::string& key) { ask("delete " + key + "\r\n", "\r\n"); }
    void kill() { server_.kill(); }

private:
    void connect() {
        if (!socket_.connect(server_.port())) throw std::runtime_error("cannot reach memcached");
    }

    std::string ask(const std::string& request, const char* ending) {
        std::string reply = socket_.ask(request, ending);
        if (reply.empty()) throw std::runtime_error("memcached does not answer");
        return reply;
    }

    Server server_{memcached};
    Socket socket_;
};

using Memcacheds = std::map<std::string, Memcached>;

}  // namespace local
