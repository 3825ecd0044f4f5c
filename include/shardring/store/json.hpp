#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "shardring/store/files.hpp"
#include "shardring/store/json/any_codec.hpp"

// Needs nlohmann/json. docs/format.md specifies the format.
namespace shardring {

template <Savable D>
[[nodiscard]] std::string to_json_text(const D& map) {
    return detail::write_map(map).dump(2) + "\n";
}

/// The result places every key as the saved map did, or this is an error that names the cause.
template <Savable D>
[[nodiscard]] D from_json_text(std::string_view text, const LoadOptions<D>& options = {}) {
    detail::check_limit(text.size(), options.max_bytes, "bytes of JSON");
    return detail::read_map<D>(JsonView(detail::parse_json(text)), options);
}

/// Atomic and durable: after a crash or on a full disk, the file is the old one or the new.
template <Savable D>
void save(const D& map, const std::filesystem::path& path) {
    detail::replace_file(path, to_json_text(map));
}

/// Reads a file as `from_json_text` reads text. To take whichever kind of map the file holds, load
/// an `AnyDistributor`. The map inside then has `BuiltinHasher`, unless it was saved with `Xxh3`.
/// json/codec.hpp describes the fields of `LoadOptions`.
template <Savable D>
[[nodiscard]] D load(const std::filesystem::path& path, const LoadOptions<D>& options = {}) {
    return from_json_text<D>(detail::read_file(path, options.max_bytes), options);
}

}  // namespace shardring
