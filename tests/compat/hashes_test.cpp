#include <shardring/compat/citus.hpp>
#include <shardring/compat/envoy_ring_hash.hpp>
#include <shardring/compat/parts/crc16.hpp>
#include <shardring/compat/parts/des.hpp>
#include <shardring/compat/parts/ketama.hpp>

#include "../support/check.hpp"
#ifdef HAVE_OPENSSL_AND_ZLIB
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/des.h>
#include <openssl/md5.h>
#include <zlib.h>
#endif

namespace test {

TEST_CASE("the outside hashes give their published values", "[compat]") {
    CHECK(detail::crc_16("123456789") == 0x31c3);
    CHECK(detail::des_with_zero_key(0) == 0x8ca64de9c1b123a7);
    CHECK(detail::murmur_64a("foo", 0xc70f6907) == 9631199822919835226U);
    CHECK(compat::KetamaHasher(compat::KeyHash::fnv1a_64)("caf\xc3\xa9") == 0xcef6bb89);
    CHECK(compat::KetamaHasher(compat::KeyHash::one_at_a_time)("caf\xc3\xa9") == 0xd99c709e);
    CHECK(compat::citus_hash("alice") == 791529341);
}

#ifdef HAVE_OPENSSL_AND_ZLIB
TEST_CASE("MD5, DES and CRC-32 agree with OpenSSL and zlib", "[compat]") {
    Random random(14);
    DES_cblock zero{};
    DES_key_schedule schedule;
    DES_set_key_unchecked(&zero, &schedule);
    for (std::string text; text.size() < 300; text += static_cast<char>(random.next())) {
        const auto* bytes = reinterpret_cast<const unsigned char*>(text.data());
        std::array<unsigned char, 16> digest{};
        MD5(bytes, text.size(), digest.data());
        const std::uint64_t word = random.next();
        auto block = detail::big_endian(word);
        DES_ecb_encrypt(reinterpret_cast<DES_cblock*>(block.data()),
                        reinterpret_cast<DES_cblock*>(block.data()), &schedule, DES_ENCRYPT);
        REQUIRE(Md5::digest(text) == digest);
        REQUIRE(Crc32{}(text) == crc32(0, bytes, static_cast<unsigned>(text.size())));
        REQUIRE(detail::big_endian(detail::des_with_zero_key(word)) == block);
    }
}
#endif

TEST_CASE("soft floats round as the processor does", "[compat]") {
    Random random(15);
    std::size_t wrong = 0;
    for (int i = 0; i < 20'000; ++i) {
        const std::uint64_t a = random.next() >> (33 + random.below(31));
        const std::uint64_t b = 1 + (random.next() >> (33 + random.below(31)));
        const std::uint64_t c = 1 + random.below(1000);
        using detail::Binary32;
        using detail::Binary64;
        // Volatile, so that nothing is fused or kept wider.
        const volatile double quotient = static_cast<double>(a) / static_cast<double>(b);
        const volatile double product = quotient * static_cast<double>(c);
        const volatile double sum = product + quotient;
        const volatile float single = static_cast<float>(a) / static_cast<float>(b);
        const volatile float scaled = single * static_cast<float>(c);
        const Binary64 soft = Binary64(a) / Binary64(b);
        wrong += ((soft * Binary64(c) + soft) * Binary64(1U << 22)).floor() !=
                         static_cast<std::uint64_t>(sum * 0x1p22)
                     ? 1U
                     : 0U;
        wrong += (Binary32(a) / Binary32(b) * Binary32(c) * Binary32(1U << 22)).floor() !=
                         static_cast<std::uint64_t>(scaled * 0x1p22F)
                     ? 1U
                     : 0U;
    }
    CHECK(wrong == 0);
}

}  // namespace test
