#include "commands.hpp"
#include "hash_tags.hpp"
#include "keys/key_reader.hpp"

namespace tool {

using namespace shardring;

Arguments with_keys_of(const NamedMap& named, Arguments given) {
    given.integer_keys = given.integer_keys || named.tenants == shardring::TenantType::integer;
    given.keys.uuids = given.keys.uuids || named.tenants == shardring::TenantType::uuid;
    given.hash_tags = given.hash_tags || named.is_redis;
    return given;
}

KeyType key_type_for(const Map& before, const Map& after, const Arguments& given) {
    const auto ours = key_type_of(before);
    const auto theirs = key_type_of(after);
    if (ours && theirs && ours != theirs)
        fail(ErrorCode::unsupported, "the maps have keys of different types, ",
             ours->to_json().dump(), " and ", theirs->to_json().dump());
    const auto named = ours ? ours : theirs;
    if (named && given.integer_keys && *named != integer_keys())
        fail(ErrorCode::bad_argument, "the map's keys are ", named->to_json().dump(),
             "; leave out --int-keys");
    KeyType type = named.value_or(given.integer_keys ? integer_keys() : KeyType());
    if (!type.is_text() && (is_kafka(before) || is_kafka(after)))
        fail(ErrorCode::unsupported, "a Kafka key is text or bytes, not ", type.to_json().dump(),
             ", since the producer chooses how to encode a number; if it sends the digits, give "
             "them as text, without --int-keys");
    return type;
}

void append_key(std::string& line, const DynamicKey& key) {
    if (key.is_text()) return append_field(line, key.bytes());
    const Json saved = key.to_json();
    line += saved.is_string() ? saved.get<std::string>() : saved.dump(-1, ' ', true);
}

void locate_command(const Arguments& given) {
    if (given.items.empty() == !given.keys.path)
        fail(ErrorCode::bad_argument, "give either some keys, or --keys FILE");
    const NamedMap named = open_map(given.subject);
    const Arguments keyed = with_keys_of(named, given);
    const KeyType type = key_type_for(named.map, named.map, keyed);
    if (named.layout && given.replicas != 0)
        fail(ErrorCode::bad_argument,
             "a layout has its own number of copies; leave out --replicas");
    std::vector<const std::string*> replicas(std::min(given.replicas, named.map.size()));
    HolderBuffer<std::string> buffer;
    Lines lines;
    const auto locate = [&](const DynamicKey& key) {
        std::span<const std::string*> holders(buffer.data(), 1);
        std::uint32_t transfer = 0;
        if (named.layout) {
            const auto placement = named.is_redis ? named.layout->place(tag_of(key), buffer)
                                                  : named.layout->place(key, buffer);
            holders = placement.nodes;
            transfer = placement.transfer;
        } else if (given.replicas > 1) {
            holders = named.map.replicas(key, replicas, given.spread());
        } else if (buffer[0] = named.map.try_locate(key); buffer[0] == nullptr) {
            holders = {};
        }
        if (given.json) {
            Json json{{"key", key.to_json()}, {"nodes", Json::array()}};
            for (const std::string* node : holders) json["nodes"].push_back(json_text(*node));
            if (named.version != 0)
                json["ticket"] = {{"version", named.version}, {"transfer", transfer}};
            lines.buffer += json_line(json);
        } else {
            append_key(lines.buffer, key);
            for (const std::string* node : holders) append_field(lines.buffer += '\t', *node);
            lines.buffer += holders.empty() ? "\t\n" : "\n";
        }
        lines.end_line();
    };
    for (const std::string& written : given.items)
        locate(parse_key(type, spell_tenant(named.tenants, written)));
    if (given.keys.path) {
        for (const KeyRecord& record : KeyReader(keyed.keys, type)) locate(record.key);
    }
    lines.flush();
}

}  // namespace tool
