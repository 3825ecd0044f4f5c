#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "../map.hpp"
#include "../terminal.hpp"

// Other systems' configurations as maps. A setting that we cannot reproduce is refused by name.
namespace tool {

/// Nothing unless `name` starts with the name of such a system and a colon, as "nginx:" does.
[[nodiscard]] std::optional<Map> open_foreign(const std::string& name);
[[nodiscard]] bool is_foreign(const Map& map);

/// Nothing unless `name` starts with "kafka:" or "librdkafka:".
[[nodiscard]] std::optional<Map> open_kafka(const std::string& name);
[[nodiscard]] bool is_kafka(const Map& map);

/// Each takes the file's text, and what followed "#" in its name.
[[nodiscard]] Map read_twemproxy(const std::string& config, const std::string& pool);
[[nodiscard]] Map read_nginx(const std::string& config, const std::string& upstream);
[[nodiscard]] Map read_cassandra(const std::string& ring, const std::string& replication);

/// A dialect that takes the tool's keys. Those systems see an integer as its digits.
template <class Dialect>
struct Foreign : Dialect {
    using Key = shardring::DynamicKey;

    Foreign(const Dialect& dialect, const char* system) : Dialect(dialect), system_(system) {}

    [[nodiscard]] std::string_view kind() const { return system_; }
    [[nodiscard]] auto hash(const Key& key) const {
        return key.is_text() ? Dialect::hash(key.bytes()) : Dialect::hash(key.to_string());
    }
    [[nodiscard]] const std::string& locate(const Key& key) const {
        return this->locate_hash(hash(key));
    }
    [[nodiscard]] const std::string* try_locate(const Key& key) const {
        return this->try_locate_hash(hash(key));
    }

private:
    const char* system_;
};

/// The one that `wanted` names, or the only one.
template <class Block>
const Block& choose(const std::map<std::string, Block>& blocks, const std::string& wanted,
                    const char* noun) {
    if (wanted.empty() && blocks.size() == 1) return blocks.begin()->second;
    if (blocks.contains(wanted)) return blocks.at(wanted);
    std::string names;
    for (const auto& entry : blocks) names += concat(names.empty() ? "" : ", ", quote(entry.first));
    if (names.empty()) fail(ErrorCode::bad_format, "it has no ", noun);
    fail(ErrorCode::bad_argument,
         wanted.empty() ? concat("it has more than one ", noun)
                        : concat("it has no ", noun, " ", quote(wanted)),
         "; add #NAME with one of ", names);
}

}  // namespace tool
