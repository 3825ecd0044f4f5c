#pragma once

#include <map>
#include <shardring/placement/range/bound.hpp>
#include <shardring/store/json/view.hpp>
#include <string>

namespace bench {

/// A program names its key type at compile time, but a file may have any. This rewrites saved range
/// maps and directories into ones with text keys that have the same diff.
class TextKeys {
public:
    /// A map of another kind comes back as it is.
    [[nodiscard]] shardring::Json rewrite(shardring::Json map);

    /// What a bound or key of a rewritten map stands for; any other stands for itself.
    [[nodiscard]] std::string original_bound(const shardring::Bound<std::string>& bound) const;
    [[nodiscard]] shardring::Json original_key(const std::string& text) const;

private:
    void rewrite_ranges(shardring::Json& map);
    void rewrite_entries(shardring::Json& map);

    std::map<std::string, std::string> bounds_;
    std::map<std::string, shardring::Json> keys_;
};

}  // namespace bench
