#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <shardring/core/murmur3.hpp>
#include <shardring/store/json/codec.hpp>
#include <string_view>

namespace bench {

/// Whichever of the library's hashers a file names.
struct BuiltinHasher {
    enum class Function { xxh3, xxh64, murmur3 };
    Function function = Function::xxh3;
    std::uint64_t seed = 0;

    std::uint64_t operator()(std::string_view bytes) const {
        if (function == Function::murmur3)
            return shardring::Murmur3{static_cast<std::uint32_t>(seed)}(bytes);
        return function == Function::xxh3 ? shardring::Xxh3{seed}(bytes)
                                          : shardring::Xxh64{seed}(bytes);
    }
};

}  // namespace bench

/// For loading only.
template <>
struct shardring::HasherCodec<bench::BuiltinHasher> {
    using Hasher = bench::BuiltinHasher;

    static Hasher read(JsonView view, const std::optional<Hasher>& /*given*/) {
        const auto function = static_cast<Hasher::Function>(
            view["name"].choice({Xxh3::name, Xxh64::name, Murmur3::name}));
        return {function, function == Hasher::Function::murmur3
                              ? view.integer_or<std::uint32_t>("seed", 0)
                              : view.integer_or<std::uint64_t>("seed", 0)};
    }

    static Hasher or_default(const std::optional<Hasher>& /*given*/) { return {}; }
};
