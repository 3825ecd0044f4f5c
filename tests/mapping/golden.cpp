// The mapping on this platform against the golden vectors. It needs only the library, so that it
// builds with any cross compiler. Usage: golden FOLDER
#include <fstream>
#include <functional>
#include <iostream>
#include <shardring/shardring.hpp>
#include <sstream>

#include "../support/naive_ring.hpp"
#include "pinned.hpp"

namespace {

using namespace shardring;
using test::Names;
using Owner = std::function<std::string(std::string_view)>;

template <class D>
Owner owner_in(const D& map) {
    return [map](std::string_view bytes) { return map.locate(bytes); };
}

/// map KIND HASHER SEED SIZE ID=WEIGHT...
Owner build(const Names& words) {
    std::vector<Member<std::string>> members;
    for (const std::string& word : std::span(words).subspan(5))
        members.emplace_back(word.substr(0, word.find('=')),
                             MemberOptions{std::stod(word.substr(word.find('=') + 1))});
    const std::string& kind = words[1];
    const Xxh3 hasher{std::stoull(words[3])};
    const std::size_t size = std::stoul(words[4]);
    if (words[2] == "xxh64")
        return owner_in(Ring<std::string, Xxh64>(members, {size}, {hasher.seed}));
    if (kind == "ring") return owner_in(Ring<std::string>(members, {size}, hasher));
    if (kind == "modulo") return owner_in(Modulo<std::string>(members, hasher));
    if (kind == "jump") return owner_in(Jump<std::string>(members, hasher));
    if (kind == "rendezvous") return owner_in(Rendezvous<std::string>(members, hasher));
    if (kind == "maglev") return owner_in(Maglev<std::string>(members, {size}, hasher));
    if (kind == "partitions") return owner_in(Partitions<std::string>(members, {size}, hasher));
    return owner_in(PartitionTable<std::string>(members, {size}, hasher));
}

/// key OWNER FIELD..., or: sweep COUNT CHECKSUM
bool holds(const Names& words, const Owner& owner) {
    if (words[0] == "sweep") {
        std::string owners;
        for (const std::string& key : test::numbered("key:", std::stoul(words[1])))
            owners += owner(key);
        return Xxh3{}(owners) == std::stoull(words[2]);
    }
    const auto number = [&words] { return std::stoll(words.back().substr(4)); };
    if (words.size() == 4)
        return owner(key_bytes(std::tuple(words[2].substr(5), number()))) == words[1];
    return owner(words[2].starts_with("int:") ? key_bytes(number()) : words[2].substr(5)) ==
           words[1];
}

template <class Word>
bool index_is_binary_search(test::Masked<Word> hasher) {
    test::Random random(1);
    Ring<std::string, test::Masked<Word>> ring({60}, hasher);
    test::NaiveRing model(60, hasher);
    for (int step = 0; step < 40; ++step) {
        change_both(ring, model, random);
        if (!model.agrees_with(ring)) return false;
    }
    return true;
}

}  // namespace

int main(int argc, char** argv) {
    int passed = 0;
    int failed = 0;
    const auto check = [&](bool right, const std::string& what) {
        ++(right ? passed : failed);
        if (!right) std::cout << "wrong: " << what << '\n';
    };
    const std::string folder = argc > 1 ? argv[1] : ".";
    const auto pinned = test::pinned_values();
    Owner owner;
    for (const char* name : {"/ring.txt", "/others.txt", "/pinned.txt"}) {
        std::ifstream file(folder + name);
        check(file.peek() != EOF, "nothing to read in " + folder + name);
        for (std::string line; std::getline(file, line);) {
            std::istringstream stream(line);
            const Names words{std::istream_iterator<std::string>(stream), {}};
            if (words[0] == "map") {
                owner = build(words);
            } else if (words[0] == "pinned") {
                check(pinned.at(words[1]) == std::stoull(words[2]),
                      test::concat("pinned ", words[1], " ", pinned.at(words[1])));
            } else {
                check(holds(words, owner), line);
            }
        }
    }
    check(index_is_binary_search<std::uint64_t>({}), "the index");
    check(index_is_binary_search<std::uint64_t>({0xf0000000000000ff}), "the index over clusters");
    check(index_is_binary_search<std::uint32_t>({}), "the 32-bit index");
    check(!detail::to_millionths(std::stod("nan")) && !detail::to_millionths(std::stod("inf")),
          "NaN or infinity as a weight");
    std::cout << detail::instruction_set << ": " << passed << " right, " << failed << " wrong\n";
    return failed == 0 ? 0 : 1;
}
