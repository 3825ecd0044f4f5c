#include "map.hpp"

#include <filesystem>
#include <shardring/migration/layout_codec.hpp>
#include <shardring/store/file_store.hpp>
#include <shardring/store/shared_map.hpp>
#ifdef HAVE_HIREDIS
#include <shardring/store/redis_store.hpp>
#endif
#ifdef HAVE_LIBPQ
#include <shardring/store/postgres_store.hpp>
#endif

#include "cluster_file.hpp"
#include "foreign/foreign.hpp"
#include "input.hpp"
#include "terminal.hpp"

namespace tool {
namespace {

using namespace shardring;

bool is_url(const std::string& name) {
    return name.starts_with("redis://") || name.starts_with("rediss://") ||
           name.starts_with("postgres://") || name.starts_with("postgresql://");
}

bool names_a_layout(const std::string& document) {
    const Json json = text::parse_json(document);
    return json.contains("kind") && json["kind"] == "layout";
}

NamedMap from_layout(const Layout& layout, std::uint64_t version = 0) {
    return {*layout.map(), layout, version};
}

NamedMap from_store(const std::shared_ptr<Store>& store, std::optional<std::uint64_t> version) {
    if (store->newest() == 0) fail(ErrorCode::unknown_version, "the store has no map yet");
    const std::uint64_t wanted = version.value_or(store->newest());
    const std::string delta = store->read(wanted, Part::delta);
    if ((delta.empty() ? store->read(wanted, Part::map) : delta).find(R"("kind":"layout")") < 40)
        return from_layout(SharedMap<Layout>(store).read(wanted).map, wanted);
    return {SharedMap<Map>(store).read(wanted).map};
}

NamedMap from_cluster(const std::string& path, std::optional<std::uint64_t> version) {
    NamedMap named = from_store(open_store(path), version);
    const ClusterFile file = read_cluster_file(path);
    named.tenants = file.tenants;
    named.is_redis = file.is_redis;
    return named;
}

}  // namespace

std::shared_ptr<Store> open_store(const std::string& name, bool may_create) {
    if (!is_url(name)) {
        if (std::filesystem::is_regular_file(name))
            return open_store(read_cluster_file(name).store, may_create);
        if (!may_create && !std::filesystem::is_directory(name))
            fail(ErrorCode::store_unavailable, "there is no store in ", quote(name));
        return std::make_shared<FileStore>(name);
    }
    const std::size_t hash = name.find('#');
    const std::string url = name.substr(0, hash);
    [[maybe_unused]] const std::string map_name =
        hash == std::string::npos ? "shardring" : name.substr(hash + 1);
    check_url(url);
#ifdef HAVE_HIREDIS
    if (url.starts_with("redis:"))
        return std::make_shared<RedisStore>(redis_address(url), map_name);
#endif
#ifdef HAVE_LIBPQ
    if (url.starts_with("postgres")) return std::make_shared<PostgresStore>(url, map_name);
#endif
    fail(ErrorCode::unsupported, "this shardring was built without ",
         url.starts_with("redis:") ? "hiredis" : "libpq", "; install it, and build again");
}

NamedMap open_map(const std::string& name) {
    if (const auto foreign = open_foreign(name)) return {*foreign};
    const std::size_t sign = name.rfind('@');
    std::optional<std::uint64_t> version;
    if (sign != std::string::npos && !std::filesystem::exists(name))
        version = text::parse_integer<std::uint64_t>(name.substr(sign + 1));
    const std::string place = version ? name.substr(0, sign) : name;
    if (is_url(place) || std::filesystem::is_directory(place))
        return from_store(open_store(place), version);
    if (version) return from_cluster(place, version);
    const std::string document = read_json_input(name);
    return at(name, [&]() -> NamedMap {
        if (text::parse_json(document).contains("store")) return from_cluster(name, {});
        return names_a_layout(document) ? from_layout(from_json_text<Layout>(document))
                                        : NamedMap{from_json_text<Map>(document)};
    });
}

std::optional<KeyType> key_type_of(const Map& map) {
    if (const auto* ranges = map.target<RangeMap<DynamicKey, std::string>>())
        return ranges->key_shape;
    if (const auto* directory = map.target<Directory<DynamicKey, std::string>>())
        return directory->key_shape;
    if (const auto* directory = map.target<Directory<DynamicKey, std::string, Map>>())
        return directory->key_shape;
    return std::nullopt;
}

}  // namespace tool
