#pragma once

#include <fcntl.h>
#include <hiredis/hiredis.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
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
#include "shardring/store/per_process.hpp"

// Needs hiredis and POSIX sockets.
namespace shardring {

struct RedisAddress {
    /// A name, an address, or the path of a Unix socket if it starts with a slash.
    std::string host = "127.0.0.1";
    std::uint16_t port = 6379;
    /// Empty for none.
    std::string user{};
    std::string password{};
    /// For connecting, and for each read and write.
    std::chrono::milliseconds timeout{2000};
    std::uint32_t database = 0;
};

struct RedisReply {
    /// Nothing for nil, integers and arrays.
    std::optional<std::string> text;
    std::int64_t integer = 0;
    std::vector<RedisReply> items;
    /// `text` is the server's error.
    bool is_error = false;
    bool is_nil = false;
};

/// Commands to send together. Each argument travels as bytes, whatever it holds.
class RedisPipeline {
public:
    void add(const std::vector<std::string_view>& arguments) {
        // hiredis's own formatting allocates several times for each command.
        add_header('*', arguments.size());
        for (const std::string_view argument : arguments) {
            add_header('$', argument.size());
            bytes_.append(argument).append("\r\n");
        }
        ++count_;
    }

    [[nodiscard]] std::string_view bytes() const noexcept { return bytes_; }
    [[nodiscard]] std::size_t size() const noexcept { return count_; }

private:
    void add_header(char kind, std::size_t count) {
        (bytes_ += kind).append(std::to_string(count)).append("\r\n");
    }

    std::string bytes_;
    std::size_t count_ = 0;
};

/// One connection, opened on demand, and again after a failure or in a forked child. Every failure
/// is `ErrorCode::store_unavailable`. A command is never sent twice. Not thread-safe.
class RedisConnection {
public:
    explicit RedisConnection(RedisAddress address) : address_(std::move(address)) {}

    /// An error reply is a failure too.
    RedisReply command(const std::vector<std::string_view>& arguments) {
        open();
        return exchange_one(arguments);
    }

    /// An error reply is returned.
    RedisReply ask(const std::vector<std::string_view>& arguments) {
        RedisPipeline pipeline;
        pipeline.add(arguments);
        return std::move(send(pipeline).front());
    }

    /// One reply for each command, error replies included.
    std::vector<RedisReply> send(const RedisPipeline& pipeline) {
        open();
        return exchange(pipeline);
    }

    /// For commands that belong to the connection as it is, such as those after a MULTI.
    std::vector<RedisReply> send_without_reconnecting(const RedisPipeline& pipeline) {
        if (!context_) give_up("not connected");
        return exchange(pipeline);
    }

    /// Sends commands, so that the server works on them meanwhile. The next call must be `collect`.
    void post(const RedisPipeline& pipeline) {
        open();
        transmit(pipeline);
    }

    /// The replies to that many commands.
    std::vector<RedisReply> collect(std::size_t count) {
        if (!context_) give_up("not connected");
        return receive(count);
    }

    /// Connects if it must, and says whether it did. After a failure here, nothing was sent.
    bool open() {
        if (context_ && (!process_.is_ours() || closed_by_peer())) context_.reset();
        if (context_) return false;
        connect();
        return true;
    }

    /// Shortens the address's timeout for later calls. 0 gives it back.
    void limit_timeout(std::chrono::milliseconds most) noexcept { most_ = most; }

    [[nodiscard]] const RedisAddress& address() const noexcept { return address_; }

    [[nodiscard]] std::string name() const {
        return detail::concat("Redis at ", detail::printable(address_.host),
                              is_socket() ? "" : detail::concat(":", address_.port));
    }

    /// For an error reply.
    [[noreturn]] void refuse(const std::string& error) const {
        if (error.starts_with("MOVED ") || error.starts_with("CLUSTERDOWN") ||
            error.find("cluster") != std::string::npos)
            detail::fail(
                ErrorCode::unsupported, name(),
                " is a node of a Redis Cluster, which is not supported; use a standalone server (",
                detail::printable(error), ")");
        detail::fail(ErrorCode::store_unavailable, name(), ": ", detail::printable(error),
                     error.starts_with("NOAUTH") ? " (no password was given)" : "",
                     error.starts_with("OOM") ? " (raise its maxmemory, and try again)" : "");
    }

private:
    struct Free {
        void operator()(redisContext* context) const { redisFree(context); }
        void operator()(redisReply* reply) const { freeReplyObject(reply); }
    };

    [[nodiscard]] bool is_socket() const { return address_.host.starts_with('/'); }

    [[nodiscard]] std::chrono::milliseconds timeout() const {
        const bool shortened =
            most_.count() != 0 && (address_.timeout.count() == 0 || most_ < address_.timeout);
        return shortened ? most_ : address_.timeout;
    }

    [[noreturn]] void give_up(const std::string& cause) {
        const std::string message = detail::concat(name(), ": ", cause);
        context_.reset();
        detail::fail(ErrorCode::store_unavailable, message);
    }

    /// The server may have restarted while we were idle.
    [[nodiscard]] bool closed_by_peer() const {
        char byte = 0;
        return ::recv(context_->fd, &byte, 1, MSG_PEEK | MSG_DONTWAIT) >= 0 || errno != EAGAIN;
    }

    void connect() {
        const auto milliseconds = timeout().count();
        const timeval limit{static_cast<time_t>(milliseconds / 1000),
                            static_cast<suseconds_t>(milliseconds % 1000 * 1000)};
        process_ = {};
        context_.reset(is_socket()
                           ? redisConnectUnixWithTimeout(address_.host.c_str(), limit)
                           : redisConnectWithTimeout(address_.host.c_str(), address_.port, limit));
        if (!context_) give_up("out of memory");
        if (context_->err != 0) give_up(context_->errstr);
        ::fcntl(context_->fd, F_SETFD, FD_CLOEXEC);
        if (!address_.user.empty()) {
            exchange_one({"AUTH", address_.user, address_.password});
        } else if (!address_.password.empty()) {
            exchange_one({"AUTH", address_.password});
        }
        if (address_.database != 0) exchange_one({"SELECT", detail::concat(address_.database)});
    }

    RedisReply exchange_one(const std::vector<std::string_view>& arguments) {
        RedisPipeline pipeline;
        pipeline.add(arguments);
        RedisReply reply = std::move(exchange(pipeline).front());
        if (!reply.is_error) return reply;
        context_.reset();
        refuse(*reply.text);
    }

    /// To a deadline, so that signals cannot put the timeout off.
    void wait_for(short event) {
        using std::chrono::steady_clock;
        const auto deadline = steady_clock::now() + timeout();
        for (pollfd socket{context_->fd, event, 0};;) {
            const auto left =
                std::chrono::ceil<std::chrono::milliseconds>(deadline - steady_clock::now())
                    .count();
            const bool unlimited = timeout().count() == 0;
            if (left <= 0 && !unlimited)
                give_up(detail::concat("timeout after ", timeout().count(), " ms"));
            if (::poll(&socket, 1, unlimited || left > 60'000 ? 60'000 : static_cast<int>(left)) >
                0)
                return;
        }
    }

    /// Returns the bytes that moved.
    std::size_t checked(ssize_t result) {
        if (result < 0 && errno != EAGAIN && errno != EINTR)
            give_up(std::generic_category().message(errno));
        return result < 0 ? 0 : static_cast<std::size_t>(result);
    }

    std::vector<RedisReply> exchange(const RedisPipeline& pipeline) {
        transmit(pipeline);
        return receive(pipeline.size());
    }

    // Not through hiredis's own reads and writes, which raise SIGPIPE and restart their timeouts.
    void transmit(const RedisPipeline& pipeline) {
        for (std::string_view rest = pipeline.bytes(); !rest.empty();) {
            rest.remove_prefix(checked(
                ::send(context_->fd, rest.data(), rest.size(), MSG_NOSIGNAL | MSG_DONTWAIT)));
            if (!rest.empty()) wait_for(POLLOUT);
        }
    }

    std::vector<RedisReply> receive(std::size_t expected) {
        std::vector<RedisReply> replies;
        replies.reserve(expected);
        std::array<char, 16384> block;
        while (replies.size() < expected) {
            void* received = nullptr;
            if (redisReaderGetReply(context_->reader, &received) != REDIS_OK)
                give_up(context_->reader->errstr);
            if (const std::unique_ptr<redisReply, Free> reply{static_cast<redisReply*>(received)}) {
                convert(*reply, replies.emplace_back());
                continue;
            }
            wait_for(POLLIN);
            const ssize_t count = ::recv(context_->fd, block.data(), block.size(), MSG_DONTWAIT);
            if (count == 0) give_up("the server closed the connection");
            if (redisReaderFeed(context_->reader, block.data(), checked(count)) != REDIS_OK)
                give_up("out of memory");
        }
        return replies;
    }

    static void convert(const redisReply& reply, RedisReply& result) {
        result.integer = reply.integer;
        result.is_error = reply.type == REDIS_REPLY_ERROR;
        result.is_nil = reply.type == REDIS_REPLY_NIL;
        if (reply.str != nullptr) result.text.emplace(reply.str, reply.len);
        result.items.resize(reply.elements);
        for (std::size_t i = 0; i < reply.elements; ++i)
            convert(*reply.element[i], result.items[i]);
    }

    RedisAddress address_;
    std::chrono::milliseconds most_{0};
    std::unique_ptr<redisContext, Free> context_;
    detail::ProcessMark process_;
};

}  // namespace shardring
