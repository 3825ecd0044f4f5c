#include <set>
#include <shardring/compat/twemproxy.hpp>
#ifdef HAVE_YAML_CPP
#include <yaml-cpp/yaml.h>
#endif

#include "foreign.hpp"

namespace tool {

#ifdef HAVE_YAML_CPP
namespace {

using namespace shardring;

/// "host:port:weight" or "/socket:weight", and optionally a space and a name.
compat::Server read_twemproxy_server(const std::string& written) {
    const std::size_t space = written.rfind(' ');
    std::string address = written.substr(0, space);
    const auto take_last = [&]<class Number>(Number& number) {
        const std::size_t colon = address.rfind(':');
        const auto parsed = colon == std::string::npos
                                ? std::nullopt
                                : text::parse_integer<Number>(address.substr(colon + 1));
        if (!parsed || address[colon + 1] == '0')
            fail(ErrorCode::bad_format, quote(written),
                 " is not HOST:PORT:WEIGHT with plain numbers, and perhaps a name");
        number = *parsed;
        address.erase(colon);
    };
    compat::Server server{"", compat::no_port, 1,
                          space == std::string::npos ? "" : written.substr(space + 1)};
    take_last(server.weight);
    std::uint16_t port = compat::no_port;
    if (!address.starts_with('/')) take_last(port);
    server.port = port;
    server.host = address;
    return server;
}

Map read_pool(const YAML::Node& pool) {
    // These do not change where a key goes while every server is up.
    const std::set<std::string> harmless{"listen",
                                         "timeout",
                                         "backlog",
                                         "client_connections",
                                         "redis",
                                         "redis_auth",
                                         "redis_db",
                                         "preconnect",
                                         "tcpkeepalive",
                                         "auto_eject_hosts",
                                         "server_connections",
                                         "server_retry_timeout",
                                         "server_failure_limit",
                                         "reuseport"};
    const std::map<std::string, compat::KeyHash> hashes{
        {"md5", compat::KeyHash::md5},
        {"one_at_a_time", compat::KeyHash::one_at_a_time},
        {"fnv1a_64", compat::KeyHash::fnv1a_64}};
    const auto line_of = [](const YAML::Node& node) {
        return concat("line ", node.Mark().line + 1);
    };
    compat::TwemproxyOptions options;
    std::vector<compat::Server> servers;
    std::set<std::string> seen;
    for (const auto& setting : pool) {
        const auto name = setting.first.as<std::string>();
        if (!seen.insert(name).second)
            fail(ErrorCode::bad_format, line_of(setting.first), ": ", quote(name), " is set twice");
        if (harmless.contains(name)) continue;
        if (name == "servers") {
            for (const auto& server : setting.second)
                servers.push_back(at(line_of(server), [&] {
                    return read_twemproxy_server(server.as<std::string>());
                }));
            continue;
        }
        const std::string value = setting.second.IsScalar() ? setting.second.as<std::string>() : "";
        if (name == "hash" && hashes.contains(value)) {
            options.hash = hashes.at(value);
        } else if (name == "hash_tag" && value.size() == 2) {
            options.hash_tag = value;
        } else if (name != "distribution" || value != "ketama") {
            fail(ErrorCode::unsupported, line_of(setting.first), ": cannot reproduce ",
                 quote(name + ": " + value));
        }
    }
    if (servers.empty()) fail(ErrorCode::bad_format, line_of(pool), ": the pool has no servers");
    return Foreign(compat::twemproxy(servers, options), "twemproxy");
}

}  // namespace

Map read_twemproxy(const std::string& config, const std::string& pool) try {
    std::map<std::string, YAML::Node> pools;
    const YAML::Node document = YAML::Load(config);
    if (!document.IsMap()) fail(ErrorCode::bad_format, "it has no pool");
    for (const auto& entry : document) {
        if (!entry.second.IsMap() ||
            !pools.emplace(entry.first.as<std::string>(), entry.second).second)
            fail(ErrorCode::bad_format, "line ", entry.first.Mark().line + 1,
                 ": this is not a pool with a name of its own");
    }
    return read_pool(choose(pools, pool, "pool"));
} catch (const YAML::Exception& error) {
    fail(ErrorCode::bad_format, "line ", error.mark.line + 1, ": ",
         shardring::text::printable(error.msg));
}
#else
Map read_twemproxy(const std::string& /*config*/, const std::string& /*pool*/) {
    fail(ErrorCode::unsupported,
         "this shardring was built without yaml-cpp; install it, and build again");
}
#endif

}  // namespace tool
