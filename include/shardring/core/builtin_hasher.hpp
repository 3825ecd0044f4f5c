#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "shardring/core/murmur3.hpp"
#include "shardring/core/xxhash.hpp"

namespace shardring {

/// `Xxh3`, `Xxh64` or `Murmur3`, chosen at run time. It hashes as that one does.
struct BuiltinHasher {
    enum class Function { xxh3, xxh64, murmur3 };

    Function function = Function::xxh3;
    /// `Murmur3` uses the low 32 bits.
    std::uint64_t seed = 0;

    [[nodiscard]] std::string_view function_name() const noexcept {
        return std::array{Xxh3::name, Xxh64::name,
                          Murmur3::name}[static_cast<std::size_t>(function)];
    }

    [[nodiscard]] std::uint64_t operator()(std::string_view bytes) const noexcept {
        if (function == Function::murmur3) return Murmur3{static_cast<std::uint32_t>(seed)}(bytes);
        return function == Function::xxh3 ? Xxh3{seed}(bytes) : Xxh64{seed}(bytes);
    }
};

}  // namespace shardring
