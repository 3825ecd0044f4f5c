#include "foreign.hpp"

#include <filesystem>
#include <shardring/compat/redis_cluster.hpp>

#include "../input.hpp"

namespace tool {
namespace {

Map read_redis_cluster(const std::string& nodes, const std::string& name) {
    if (!name.empty())
        fail(ErrorCode::bad_argument, "a Redis cluster has no parts to choose with #");
    return Foreign(shardring::compat::RedisCluster(nodes), "redis-cluster");
}

using Reader = Map (*)(const std::string&, const std::string&);

const std::map<std::string, Reader>& file_readers() {
    static const std::map<std::string, Reader> readers{{"twemproxy:", read_twemproxy},
                                                       {"nginx:", read_nginx},
                                                       {"cassandra:", read_cassandra},
                                                       {"redis-cluster:", read_redis_cluster}};
    return readers;
}

}  // namespace

bool is_foreign(const Map& map) {
    return is_kafka(map) || file_readers().contains(concat(map.kind(), ":"));
}

std::optional<Map> open_foreign(const std::string& name) {
    const auto reader = file_readers().find(name.substr(0, name.find(':') + 1));
    if (reader == file_readers().end()) return open_kafka(name);
    const std::string rest = name.substr(reader->first.size());
    const std::size_t mark = std::filesystem::exists(rest) ? std::string::npos : rest.rfind('#');
    const std::string path = rest.substr(0, mark);
    const std::string content(shardring::text::without_byte_order_mark(read_input(path)));
    return at(path, [&] {
        if (content.find('\0') != std::string::npos)
            fail(ErrorCode::bad_format, "it has NUL bytes; it must be UTF-8, not UTF-16");
        return reader->second(content, mark == std::string::npos ? "" : rest.substr(mark + 1));
    });
}

}  // namespace tool
