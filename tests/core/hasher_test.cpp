#include "../support/check.hpp"

namespace test {

TEST_CASE("the hashers give their published values", "[hasher]") {
    CHECK(Xxh3{}("abc") == 0x78af5f94892f3950);
    CHECK(Xxh64{}("abc") == 0x44bc2cf5ad770999);
    CHECK(Murmur3{}("") == 0);
    CHECK(Murmur3{}("hello") == 0xcbd8a7b341bd9b02);
    CHECK(Murmur3{}("The quick brown fox jumps over the lazy dog") == 0xe34bbc7bbc071b6c);
}

TEST_CASE("hashers are told apart by what they do", "[hasher]") {
    const auto lambda = [](std::string_view bytes) { return Xxh3{}(bytes); };
    CHECK(hasher_signature(lambda) == hasher_signature(Xxh3{}));
    CHECK(hasher_signature(Xxh3{1}) != hasher_signature(Xxh3{}));
    CHECK(hasher_signature(Xxh64{}) != hasher_signature(Xxh3{}));
    CHECK(hasher_signature(Murmur3{1}) != hasher_signature(Murmur3{}));
    STATIC_REQUIRE(!KeyHasher<std::hash<std::string_view>>);
}

TEST_CASE("a ring with a capturing lambda is still a value", "[hasher]") {
    const auto salted = [salt = std::string("pepper")](std::string_view bytes) {
        return Xxh3{}(concat(salt, bytes));
    };
    const Ring<std::string, decltype(salted)> ring({"a", "b"}, {}, salted);
    Ring<std::string, decltype(salted)> other({"c"}, {}, salted);
    other = ring;
    CHECK(other == ring);
    CHECK(other.hash("key") == Xxh3{}("pepperkey"));
}

TEST_CASE("a wide product has all 128 bits", "[hasher]") {
    CHECK(detail::multiply(top, top) == detail::Wide{top - 1, 1});
    CHECK(detail::multiply(0x123456789abcdef0, 0xfedcba9876543210) ==
          detail::Wide{0x121fa00ad77d7422, 0x236d88fe5618cf00});
}

}  // namespace test
