#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "shardring/core/hash_tag.hpp"
#include "shardring/core/limits.hpp"
#include "shardring/migration/redis/shard.hpp"
#include "shardring/util/function_ref.hpp"
#include "shardring/util/parse.hpp"

namespace shardring::detail {

/// A command that can run under the guard.
struct RedisCommand {
    const RedisWords* words;
    std::string tag;
    /// Empty for a read.
    RedisWords written;
};

[[nodiscard]] inline std::string upper_case(std::string_view word) {
    std::string text(word);
    for (char& letter : text)
        letter = letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
    return text;
}

/// Learns from a server which keys a command reaches, and refuses one that the guard cannot cover.
class RedisCommands {
public:
    using Ask = FunctionRef<RedisReply(const RedisWords&)>;

    [[nodiscard]] RedisCommand check(const RedisWords& words, Ask ask) {
        if (words.empty()) fail(ErrorCode::bad_argument, "a Redis command needs a name");
        check_limit(words.size(), 7900, "words in one guarded command");
        std::string name = upper_case(words[0]);
        const Shape* shape = &shape_of(name, ask);
        if (shape->has_subcommands && words.size() > 1)
            shape = &shape_of(name += "|" + upper_case(words[1]), ask);
        refuse_unguardable(name, *shape, words);
        const auto count = static_cast<std::int64_t>(words.size());
        if (shape->arity > 0 ? count != shape->arity : count < -shape->arity)
            fail(ErrorCode::bad_argument, "wrong number of arguments for ", quote(name));

        RedisWords keys = keys_of(*shape, words, ask);
        if (keys.empty())
            refuse(name, "names no key; send it to each server with a RedisConnection");
        RedisCommand command{&words, std::string(hash_tag(keys[0])), {}};
        for (const std::string_view key : keys) check_key(name, command.tag, key);
        if (name == "SORT" || name == "SORT_RO") check_patterns(name, command.tag, words);
        if (shape->writes) command.written = std::move(keys);
        return command;
    }

private:
    struct Shape {
        std::int64_t arity;
        std::int64_t first_key;
        /// Counted from the end if it is below 0.
        std::int64_t last_key;
        std::int64_t key_step;
        bool keys_move;
        bool writes;
        bool blocks;
        bool barred_from_scripts;
        bool has_subcommands;
    };

    template <class... Parts>
    [[noreturn]] static void refuse(const std::string& name, const Parts&... why) {
        fail(ErrorCode::unsupported, quote(name), " ", why...);
    }

    const Shape& shape_of(const std::string& name, Ask ask) {
        if (const auto known = shapes_.find(name); known != shapes_.end()) return known->second;
        const RedisReply reply = ask({"COMMAND", "INFO", name});
        const std::vector<RedisReply>& info = reply.items.at(0).items;
        if (info.empty())
            fail(ErrorCode::bad_argument, "Redis does not know the command ", quote(name));
        if (info.size() < 10) fail(ErrorCode::unsupported, "the guard needs Redis 7 or later");
        const auto has = [&info](std::string_view flag) {
            return std::ranges::any_of(
                info[2].items, [flag](const RedisReply& item) { return item.text == flag; });
        };
        // PFCOUNT is called read-only, but stores its result in the key.
        return shapes_[name] = {
                   info[1].integer, info[3].integer,    info[4].integer,
                   info[5].integer, has("movablekeys"), !has("readonly") || name == "PFCOUNT",
                   has("blocking"), has("noscript"),    !info[9].items.empty()};
    }

    static void refuse_unguardable(const std::string& name, const Shape& shape,
                                   const RedisWords& words) {
        const bool streams = name.starts_with("XREAD");
        if (streams && has_option(words, name == "XREAD" ? 1 : 4, "BLOCK"))
            refuse(name, "cannot block under the guard; leave BLOCK out, and poll");
        if (shape.blocks && !streams && name.starts_with('B'))
            refuse(name, "cannot block under the guard; poll with ", printable(name.substr(1)));
        if (name == "MULTI" || name == "EXEC" || name == "DISCARD")
            refuse(name, "cannot run under the guard; use RedisClient::transaction");
        if (name == "WATCH" || name.starts_with("EVAL") || name.starts_with("FCALL"))
            refuse(name,
                   "cannot run under the guard; use RedisClient::transaction, or a command that "
                   "decides by itself, such as SET NX, INCR or LMOVE");
        if (shape.barred_from_scripts || (shape.blocks && !streams))
            refuse(name, "cannot run under the guard; send it to a server with a RedisConnection");
        if (name == "MOVE" || name == "MIGRATE" || (name == "COPY" && has_option(words, 3, "DB")))
            refuse(name,
                   "would reach a database that no guard sees; use RENAME or COPY in this one");
        if (name == "BITFIELD" &&
            std::any_of(words.begin() + (words.size() > 1 ? 2 : 1), words.end(), is_wide_field))
            refuse(name,
                   "would round a field of more than 53 bits under the guard; use narrower fields, "
                   "or INCRBY on a key of its own");
    }

    static bool has_option(const RedisWords& words, std::size_t from, std::string_view option) {
        for (std::size_t i = from; i < words.size() && upper_case(words[i]) != "STREAMS"; ++i) {
            if (upper_case(words[i]) == option) return true;
        }
        return false;
    }

    static bool is_wide_field(std::string_view word) {
        return word.find_first_of("iuIU") == 0 &&
               parse_integer<int>(word.substr(1)).value_or(0) > 53;
    }

    static RedisWords keys_of(const Shape& shape, const RedisWords& words, Ask ask) {
        RedisWords keys;
        if (shape.keys_move) {
            RedisWords question{"COMMAND", "GETKEYS"};
            question.insert(question.end(), words.begin(), words.end());
            const RedisReply found = ask(question);
            for (const RedisReply& key : found.items) {
                const auto word = std::ranges::find(words, key.text.value_or(""));
                if (word == words.end())
                    refuse(std::string(words[0]), "reaches a key that it does not name");
                keys.push_back(*word);
            }
        } else if (shape.first_key > 0) {
            const auto count = static_cast<std::int64_t>(words.size());
            const std::int64_t last =
                shape.last_key < 0 ? count + shape.last_key : std::min(shape.last_key, count - 1);
            for (std::int64_t at = shape.first_key; at <= last;
                 at += std::max<std::int64_t>(shape.key_step, 1))
                keys.push_back(words[static_cast<std::size_t>(at)]);
        }
        return keys;
    }

    static void check_key(const std::string& name, const std::string& tag, std::string_view key) {
        refuse_reserved_key(key);
        if (hash_tag(key) != tag)
            refuse(name, "reaches ", quote(key), ", which lacks the hash tag ", quote(tag),
                   " of its first key; give them one, as in {user:42}:cart, or send a command for "
                   "each in a pipeline");
    }

    /// SORT puts each element in the place of a pattern's first star, so the tag must end before.
    static void check_patterns(const std::string& name, const std::string& tag,
                               const RedisWords& words) {
        for (std::size_t i = 2; i + 1 < words.size(); ++i) {
            const std::string option = upper_case(words[i]);
            if (option == "STORE") ++i;
            if (option != "BY" && option != "GET") continue;
            const std::string_view pattern = words[++i];
            const std::string_view start = pattern.substr(0, pattern.find('*'));
            if (start != pattern && (hash_tag(start) == start || hash_tag(start) != tag))
                refuse(name, "reaches keys like ", quote(pattern), ", which lack the hash tag ",
                       quote(tag), "; put it in braces before the star");
        }
    }

    std::map<std::string, Shape> shapes_;
};

}  // namespace shardring::detail
