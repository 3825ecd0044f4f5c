#include <shardring/store/json.hpp>

#include "fuzz.hpp"

void fuzz::saved_map(std::string_view input) {
    using namespace shardring;
    using Any = AnyDistributor<std::string, std::string>;
    std::optional<Any> map;
    unless_refused([&] { map = from_json_text<Any>(input, {.max_table = 4096}); });
    if (!map) return;
    const std::string* owner = map->try_locate("key");
    require(owner == nullptr || std::count(map->nodes().begin(), map->nodes().end(), *owner) == 1);
    require(from_json_text<Any>(to_json_text(*map)) == *map);
}
