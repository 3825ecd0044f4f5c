#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardring/store/redis_connection.hpp"
#include "shardring/store/store.hpp"
#include "shardring/util/parse.hpp"

namespace shardring {

/// All versions in the one Redis hash `name`. The server must not lose acknowledged writes:
/// `appendonly yes`, `appendfsync always`, and no eviction.
class RedisStore final : public Store {
public:
    explicit RedisStore(RedisAddress address, std::string name = "shardring")
        : link_([address = std::move(address)](Link*) { return std::make_unique<Link>(address); }),
          name_(std::move(name)) {}

    [[nodiscard]] std::string own_key() const override { return name_; }
    [[nodiscard]] std::uint64_t newest() override { return number("newest", "0"); }
    [[nodiscard]] std::uint64_t oldest_version() override { return number("oldest", "1"); }

    [[nodiscard]] std::string read(std::uint64_t version, Part part) override {
        auto text = command({"HGET", name_, field(version, static_cast<std::size_t>(part))}).text;
        if (!text) refuse_version(version);
        return std::move(*text);
    }

    [[nodiscard]] bool publish(std::uint64_t expected, const Parts& parts) override {
        constexpr std::string_view compare_and_set = R"(
            if (redis.call('HGET', KEYS[1], 'newest') or '0') ~= ARGV[1] then return 0 end
            redis.pcall('HDEL', KEYS[1], '') -- a script that has written may go on at maxmemory
            redis.call('HSET', KEYS[1], unpack(ARGV, 2))
            return 1)";
        const std::uint64_t next = expected + 1;
        return command({"EVAL", compare_and_set, "1", name_, detail::concat(expected), "newest",
                        detail::concat(next), field(next, 0), parts[0], field(next, 1), parts[1],
                        field(next, 2), parts[2]})
                   .integer == 1;
    }

    [[nodiscard]] bool start_again_at(std::uint64_t version, const Parts& parts) override {
        constexpr std::string_view above_all = R"(
        if tonumber(redis.call('HGET', KEYS[1], 'newest') or 0) >= tonumber(ARGV[1]) then return 0 end
        redis.call('HSET', KEYS[1], 'newest', ARGV[1], 'oldest', unpack(ARGV))
        return 1)";
        return command({"EVAL", above_all, "1", name_, detail::concat(version), field(version, 0),
                        parts[0], field(version, 1), parts[1], field(version, 2), parts[2]})
                   .integer == 1;
    }

    bool post_bulletin(const std::string& text) override {
        return !command({"HSET", name_, "bulletin", text}).is_error;
    }

    [[nodiscard]] std::string bulletin() override {
        return command({"HGET", name_, "bulletin"}).text.value_or("");
    }

    void delete_before(std::uint64_t version) override {
        constexpr std::string_view drop = R"(
        local oldest = tonumber(ARGV[1])
        if tonumber(redis.call('HGET', KEYS[1], 'oldest') or 1) < oldest then redis.call('HSET', KEYS[1], 'oldest', ARGV[1]) end
        for _, field in ipairs(redis.call('HKEYS', KEYS[1])) do
            if tonumber(string.match(field, '^%d+') or oldest) < oldest then redis.call('HDEL', KEYS[1], field) end
        end)";
        command({"EVAL", drop, "1", name_, detail::concat(version)});
    }

private:
    struct Link {
        explicit Link(const RedisAddress& address) : connection(address) {}
        RedisConnection connection;
        std::mutex mutex;
    };

    std::uint64_t number(const char* name, const char* absent) {
        const std::string text = command({"HGET", name_, name}).text.value_or(absent);
        const auto version = detail::parse_integer<std::uint64_t>(text);
        if (!version)
            detail::fail(ErrorCode::bad_format, "the Redis key ", detail::quote(name_), " has the ",
                         name, " version ", detail::quote(text));
        return *version;
    }

    static std::string field(std::uint64_t version, std::size_t part) {
        return detail::concat(version, ":", part_names[part]);
    }

    RedisReply command(const std::vector<std::string_view>& arguments) {
        Link& link = link_.get();
        const std::lock_guard lock(link.mutex);
        return link.connection.command(arguments);
    }

    detail::PerProcess<Link> link_;
    std::string name_;
};

}  // namespace shardring
