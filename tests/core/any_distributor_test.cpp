#include "../support/check.hpp"

namespace test {

/// The least that a user's distributor can be.
struct ByLength {
    using node_type = std::string;
    Names names{"even", "odd"};

    [[nodiscard]] const Names& nodes() const { return names; }
    [[nodiscard]] std::string locate(const std::string& key) const { return names[key.size() % 2]; }
    [[nodiscard]] const std::string* try_locate(const std::string& key) const {
        return &names[key.size() % 2];
    }
};

TEST_CASE("AnyDistributor answers as what it holds", "[any]") {
    const Ring<std::string> ring{"a", {"b", {.weight = 3, .zone = "eu"}}};
    AnyDistributor<std::string, std::string> any = ring;
    CHECK(movement(any, ring, numbered("key", 200)).moved == 0);
    CHECK(any.locate("key") == ring.locate("key"));
    CHECK(any.weight("b") == 3);
    CHECK(any.zone("b") == "eu");
    CHECK(any.fingerprint() == ring.fingerprint());
    CHECK(any == ring);
    CHECK(any.target<Modulo<std::string>>() == nullptr);
    any = Ring<std::string>();
    CHECK(any != ring);
    CHECK_FAILS(no_nodes, "no node", any.locate("key"));
}

TEST_CASE("a user's distributor works wherever ours do", "[any]") {
    const AnyDistributor<std::string, std::string> any = ByLength{};
    const Names keys{"a", "bb", "ccc"};
    CHECK(any.locate("abc") == "odd");
    CHECK(any != ByLength{});
    CHECK_FAILS(unsupported, "fingerprint", any.fingerprint());
    CHECK(load_report(ByLength{}, keys).nodes[1].load == 2);
    CHECK(moved_keys(ByLength{}, Ring<std::string>{"odd"}, keys).size() == 1);
    CHECK(Live<ByLength>({}).snapshot()->locate("bb") == "even");
}

}  // namespace test
