#include "cluster_file.hpp"

#include <cstdlib>
#include <filesystem>
#include <shardring/migration/postgres/uuid.hpp>

#include "input.hpp"
#include "map.hpp"
#include "terminal.hpp"

namespace tool {

using namespace shardring;

void check_url(const std::string& url) {
    if (url.starts_with("rediss://"))
        fail(ErrorCode::unsupported,
             "a rediss:// URL asks for TLS, which shardring does not speak to Redis; use a tunnel, "
             "such as stunnel, and its redis:// URL");
    const std::size_t start = url.find("://") + 3;
    const std::size_t sign = url.find('@', start);
    if ((sign != std::string::npos && url.find(':', start) < sign) ||
        url.find("password=") != std::string::npos)
        fail(ErrorCode::bad_argument,
             "a URL holds a password; put it in PGPASSWORD or REDISCLI_AUTH instead");
}

std::string spell_tenant(TenantType kind, const std::string& written) {
    return kind == TenantType::uuid ? Uuid(written).text() : written;
}

ClusterFile read_cluster_file(const std::string& path) {
    const std::string document = read_json_input(path);
    return at(path, [&] {
        const Json json = text::parse_json(document);
        const JsonView view(json, "a cluster file");
        view.allow_only({"store", "shards", "tables", "tenants", "timeout"});
        ClusterFile file{view["store"].text()};
        if (file.store.find("://") == std::string::npos)
            file.store = (std::filesystem::path(path).parent_path() / file.store).string();
        if (std::filesystem::is_regular_file(file.store))
            view["store"].refuse("a directory or a URL");
        view["shards"].for_each([&file](JsonView shard) {
            shard.allow_only({"id", "url"});
            const std::string url = shard["url"].text();
            check_url(url);
            if (file.shards.empty()) file.is_redis = url.starts_with("redis://");
            if (!url.starts_with(file.is_redis ? "redis://" : "postgres"))
                shard["url"].refuse("a redis:// or postgresql:// URL, of one kind for all shards");
            if (!file.shards.emplace(shard["id"].text(), url).second)
                shard["id"].refuse("listed once");
        });
        if (file.shards.empty()) view["shards"].refuse("one or more shards");
        if (const auto timeout = view.find("timeout")) {
            file.timeout = std::chrono::seconds(timeout->integer<std::uint16_t>());
            if (file.timeout.count() == 0) timeout->refuse("1 second or more");
        }
        if (file.is_redis) {
            view.allow_only({"store", "shards", "timeout"});
            return file;
        }
        file.tenants = static_cast<TenantType>(view["tenants"].choice({"text", "integer", "uuid"}));
        view["tables"].for_each([&file](JsonView table) {
            table.allow_only({"name", "tenant_column", "schema"});
            file.tables.push_back({table["name"].text(), table["tenant_column"].text(),
                                   table.find("schema") ? table["schema"].text() : "public"});
        });
        return file;
    });
}

#ifdef HAVE_HIREDIS
RedisAddress redis_address(const std::string& url) {
    RedisAddress address{.timeout = std::chrono::seconds(30)};
    std::string rest = url.substr(8);
    const auto take_number = [&]<class Number>(char mark, Number& number) {
        const std::size_t found = rest.rfind(mark);
        if (found == std::string::npos || rest.ends_with(']')) return;
        const auto parsed = text::parse_integer<Number>(rest.substr(found + 1));
        if (!parsed)
            fail(ErrorCode::bad_argument, quote(url),
                 " is not redis://[USER@]HOST[:PORT][/DATABASE]");
        number = *parsed;
        rest.erase(found);
    };
    if (const std::size_t sign = rest.find('@'); sign != std::string::npos) {
        address.user = rest.substr(0, sign);
        rest.erase(0, sign + 1);
    }
    if (!rest.starts_with('/')) {  // redis:///path is a Unix socket
        take_number('/', address.database);
        take_number(':', address.port);
    }
    address.host = rest.starts_with('[') ? rest.substr(1, rest.size() - 2) : rest;
    // NOLINTNEXTLINE(concurrency-mt-unsafe): the tool has one thread
    if (const char* password = std::getenv("REDISCLI_AUTH")) address.password = password;
    return address;
}
#endif

}  // namespace tool
