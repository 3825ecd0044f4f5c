#pragma once

#include <hiredis/hiredis.h>
#include <sys/socket.h>
#include <sys/time.h>

#include <cerrno>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "shardring/core/error.hpp"

// Needs hiredis and POSIX sockets.
namespace shardring {

struct RedisAddress {
    std::string host = "127.0.0.1";
    std::uint16_t port = 6379;
    /// Empty for none.
    std::string user{};
    std::string password{};
    /// For connecting, and for each read and write.
    std::chrono::milliseconds timeout{2000};
};

struct RedisReply {
    /// Nothing for nil, integers and arrays.
    std::optional<std::string> text;
    std::int64_t integer = 0;
    std::vector<RedisReply> items;
};

/// One connection, opened on demand and again after a failure. Every failure, error replies
/// included, is `ErrorCode::store_unavailable`. Not thread-safe.
class RedisConnection {
public:
    explicit RedisConnection(RedisAddress address) : address_(std::move(address)) {}

    /// Each argument travels as bytes, whatever it holds. A command is never sent twice.
    RedisReply command(const std::vector<std::string_view>& arguments) {
        if (context_ && closed_by_peer()) context_.reset();
        if (!context_) connect();
        return exchange(arguments);
    }

private:
    struct Free {
        void operator()(redisContext* context) const { redisFree(context); }
        void operator()(redisReply* reply) const { freeReplyObject(reply); }
        void operator()(char* command) const { redisFreeCommand(command); }
    };

    [[noreturn]] void give_up(const std::string& cause) {
        context_.reset();
        detail::fail(ErrorCode::store_unavailable, "Redis at ", address_.host, ":", address_.port,
                     ": ", cause);
    }

    /// The server may have restarted while we were idle.
    [[nodiscard]] bool closed_by_peer() const {
        char byte = 0;
        return ::recv(context_->fd, &byte, 1, MSG_PEEK | MSG_DONTWAIT) >= 0 || errno != EAGAIN;
    }

    void connect() {
        const auto milliseconds = address_.timeout.count();
        const timeval timeout{static_cast<time_t>(milliseconds / 1000),
                              static_cast<suseconds_t>(milliseconds % 1000 * 1000)};
        context_.reset(redisConnectWithTimeout(address_.host.c_str(), address_.port, timeout));
        if (!context_) give_up("out of memory");
        if (context_->err != 0 || redisSetTimeout(context_.get(), timeout) != REDIS_OK)
            give_up(context_->errstr);
        if (!address_.user.empty()) {
            exchange({"AUTH", address_.user, address_.password});
        } else if (!address_.password.empty()) {
            exchange({"AUTH", address_.password});
        }
    }

    RedisReply exchange(const std::vector<std::string_view>& arguments) {
        std::vector<const char*> starts;
        std::vector<std::size_t> sizes;
        for (const std::string_view argument : arguments) {
            starts.push_back(argument.empty() ? "" : argument.data());
            sizes.push_back(argument.size());
        }
        char* formatted = nullptr;
        const auto size = redisFormatCommandArgv(&formatted, static_cast<int>(starts.size()),
                                                 starts.data(), sizes.data());
        const std::unique_ptr<char, Free> request(formatted);
        if (size < 0) give_up("out of memory");
        // Not through hiredis, whose write would raise SIGPIPE if the server died meanwhile.
        for (std::string_view rest(formatted, static_cast<std::size_t>(size)); !rest.empty();) {
            const auto sent = ::send(context_->fd, rest.data(), rest.size(), MSG_NOSIGNAL);
            if (sent < 0 && errno != EINTR) give_up(std::generic_category().message(errno));
            rest.remove_prefix(sent < 0 ? 0 : static_cast<std::size_t>(sent));
        }
        void* received = nullptr;
        if (redisGetReply(context_.get(), &received) != REDIS_OK) give_up(context_->errstr);
        const std::unique_ptr<redisReply, Free> reply(static_cast<redisReply*>(received));
        return convert(*reply);
    }

    RedisReply convert(const redisReply& reply) {
        RedisReply result;
        result.integer = reply.integer;
        if (reply.str != nullptr) result.text.emplace(reply.str, reply.len);
        if (reply.type == REDIS_REPLY_ERROR) give_up(result.text.value_or(""));
        for (std::size_t i = 0; i < reply.elements; ++i)
            result.items.push_back(convert(*reply.element[i]));
        return result;
    }

    RedisAddress address_;
    std::unique_ptr<redisContext, Free> context_;
};

}  // namespace shardring
