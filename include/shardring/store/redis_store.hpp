#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardring/store/redis_connection.hpp"
#include "shardring/store/store.hpp"

namespace shardring {

/// All versions in the one Redis hash `name`. The server must not lose acknowledged writes:
/// `appendonly yes`, `appendfsync always`, and no eviction.
class RedisStore final : public Store {
public:
    explicit RedisStore(RedisAddress address, std::string name = "shardring")
        : connection_(std::move(address)), name_(std::move(name)) {}

    [[nodiscard]] std::uint64_t newest() override {
        const std::string text = command({"HGET", name_, "newest"}).text.value_or("0");
        const auto version = detail::parse_integer<std::uint64_t>(text);
        if (!version)
            detail::fail(ErrorCode::bad_format, "the Redis key ", detail::quote(name_),
                         " has the newest version ", detail::quote(text));
        return *version;
    }

    [[nodiscard]] std::string read(std::uint64_t version, Part part) override {
        auto text = command({"HGET", name_, field(version, static_cast<std::size_t>(part))}).text;
        if (!text) refuse_version(version);
        return std::move(*text);
    }

    [[nodiscard]] bool publish(std::uint64_t expected, const Parts& parts) override {
        constexpr std::string_view compare_and_set = R"(
            if (redis.call('HGET', KEYS[1], 'newest') or '0') ~= ARGV[1] then return 0 end
            redis.call('HSET', KEYS[1], unpack(ARGV, 2))
            return 1)";
        const std::uint64_t next = expected + 1;
        return command({"EVAL", compare_and_set, "1", name_, detail::concat(expected), "newest",
                        detail::concat(next), field(next, 0), parts[0], field(next, 1), parts[1],
                        field(next, 2), parts[2]})
                   .integer == 1;
    }

private:
    static std::string field(std::uint64_t version, std::size_t part) {
        return detail::concat(version, ":", part_names[part]);
    }

    RedisReply command(const std::vector<std::string_view>& arguments) {
        const std::lock_guard lock(mutex_);
        return connection_.command(arguments);
    }

    std::mutex mutex_;
    RedisConnection connection_;
    std::string name_;
};

}  // namespace shardring
