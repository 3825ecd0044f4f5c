#include <shardring/store/json.hpp>

#include "../support/check.hpp"

namespace test {

TEST_CASE("Crc32 gives the published values", "[compat]") {
    CHECK(Crc32{}("") == 0);
    CHECK(Crc32{}("123456789") == 0xcbf43926);
    CHECK(Crc32{}("The quick brown fox jumps over the lazy dog") == 0x414fa339);
    CHECK(Crc32{}(std::string(32, '\0')) == 0x190a55ad);
    CHECK(Crc32{}(std::string(32, '\xff')) == 0xff6cab0b);
}

TEST_CASE("FNV-1a gives the values of its reference tests", "[compat]") {
    CHECK(Fnv1a32{}("") == 0x811c9dc5);
    CHECK(Fnv1a32{}("a") == 0xe40c292c);
    CHECK(Fnv1a32{}("foobar") == 0xbf9cf968);
    CHECK(Fnv1a32{}({"\xff\x00\x00\x01", 4}) == 0xc48fb86d);
    CHECK(Fnv1a64{}("") == 0xcbf29ce484222325);
    CHECK(Fnv1a64{}("a") == 0xaf63dc4c8601ec8c);
    CHECK(Fnv1a64{}("foobar") == 0x85944171f73967e8);
    CHECK(Fnv1a64{}({"\xff\x00\x00\x01", 4}) == 0x6961196491cc682d);
}

TEST_CASE("Md5 gives the published digests, and hashes to their first bytes", "[compat]") {
    const auto printed = [](std::string_view text) {
        return detail::to_hex(key_bytes(Md5::digest(text)));
    };
    std::string digits;
    while (digits.size() < 80) digits += "1234567890";
    CHECK(printed("") == "d41d8cd98f00b204e9800998ecf8427e");
    CHECK(printed("abc") == "900150983cd24fb0d6963f7d28e17f72");
    CHECK(printed("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789") ==
          "d174ab98d277d9f5a5611c2c9f419d9f");
    CHECK(printed(digits) == "57edf4a22be3c955ac49da2e2107b67a");
    CHECK(Md5{}("abc") == 0x98500190);

    // RFC 2202's third HMAC, for bytes above 127. The pads are its key, 0xaa, under 0x36 and 0x5c.
    const std::string inner = std::string(16, '\x9c') + std::string(48, '\x36');
    const std::string outer = std::string(16, '\xf6') + std::string(48, '\x5c');
    CHECK(printed(outer + key_bytes(Md5::digest(inner + std::string(50, '\xdd')))) ==
          "56be34521d144c88dbb8c733f0e8b3f6");
}

template <KeyHasher Hasher, KeyHasher Other>
void check_loads_only_with_its_hasher() {
    const Modulo<int, Hasher> map{3, 1, 2};
    const std::string text = to_json_text(map);
    CHECK(from_json_text<Modulo<int, Hasher>>(text) == map);
    CHECK_FAILS(different_hashers, "other hashes", from_json_text<Modulo<int, Other>>(text));
    CHECK_FAILS(different_hashers, "xxh3", from_json_text<Modulo<int>>(text));
}

TEST_CASE("a map with a standard hasher loads with that one only", "[compat]") {
    check_loads_only_with_its_hasher<Crc32, Fnv1a32>();
    check_loads_only_with_its_hasher<Fnv1a32, Fnv1a64>();
    check_loads_only_with_its_hasher<Fnv1a64, Md5>();
    check_loads_only_with_its_hasher<Md5, Crc32>();
}

}  // namespace test
