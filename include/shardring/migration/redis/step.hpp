#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <iterator>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "shardring/migration/gate.hpp"
#include "shardring/migration/redis/commands.hpp"
#include "shardring/migration/redis/guard_script.hpp"
#include "shardring/util/parse.hpp"

namespace shardring::detail {

/// Commands that one call of the guard's script admits or refuses together.
struct RedisStep {
    Ticket ticket;
    bool is_transaction = false;
    std::vector<const RedisCommand*> commands{};
    Verdict verdict = Verdict::stale;
    /// One for each command, if the verdict is `ok`.
    std::vector<RedisReply> replies{};

    [[nodiscard]] bool writes() const {
        return std::ranges::any_of(
            commands, [](const RedisCommand* command) { return !command->written.empty(); });
    }
};

/// What follows the script in its call. `numbers` keeps the text of those.
[[nodiscard]] inline RedisWords call_of(const RedisStep& step, const std::string& node,
                                        std::deque<std::string>& numbers) {
    const auto text = [&numbers](std::uint64_t number) -> std::string_view {
        return numbers.emplace_back(concat(number));
    };
    RedisWords call(1);
    for (const RedisCommand* command : step.commands)
        call.insert(call.end(), command->written.begin(), command->written.end());
    call[0] = text(call.size() - 1);
    call.insert(call.end(), {node, text(step.ticket.version), text(step.ticket.transfer),
                             step.is_transaction ? "transaction" : "pipeline"});
    for (const RedisCommand* command : step.commands) {
        call.push_back(text(command->words->size()));
        call.insert(call.end(), command->words->begin(), command->words->end());
    }
    return call;
}

/// The script gives a counter past 2^53 as text.
inline void restore_counter(const RedisWords& command, RedisReply& reply) {
    const auto number = reply.text && reply.text->size() > 15
                            ? parse_integer<std::int64_t>(*reply.text)
                            : std::nullopt;
    if (!number) return;
    const std::string name = upper_case(command[0]);
    if (name == "INCR" || name == "INCRBY" || name == "DECR" || name == "DECRBY" ||
        name == "HINCRBY")
        reply = {{}, *number, {}};
}

/// Sends the steps in one round trip.
inline void run_steps(RedisShard& shard, std::span<RedisStep> steps) {
    static const std::string script(redis_guard_script);
    std::deque<std::string> numbers;
    std::vector<RedisWords> calls;
    for (const RedisStep& step : steps) calls.push_back(call_of(step, shard.id(), numbers));
    std::vector<RedisReply> answers =
        shard.call(script, calls, std::ranges::any_of(steps, &RedisStep::writes));
    for (std::size_t i = 0; i < steps.size(); ++i) {
        RedisStep& step = steps[i];
        const std::string word = shard.word_of(answers[i]);
        step.verdict =
            word == "ok" ? Verdict::ok : (word == "wait" ? Verdict::wait : Verdict::stale);
        std::move(answers[i].items.begin() + 1, answers[i].items.end(),
                  std::back_inserter(step.replies));
        for (std::size_t j = 0; j < step.replies.size(); ++j)
            restore_counter(*step.commands.at(j)->words, step.replies[j]);
    }
}

}  // namespace shardring::detail
