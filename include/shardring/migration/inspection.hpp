#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "shardring/migration/row.hpp"
#include "shardring/store/attempt.hpp"

// What a storage is asked to check, and how it answers.
namespace shardring {
namespace detail {

/// Runs a call to one node, and sees to it that its error names the node.
template <std::invocable Work>
void on_node(const std::string& node, const Work& work) {
    const auto error = attempt(ErrorCode::io_failure, work);
    if (!error) return;
    const std::string name = "node " + quote(node);
    const std::string_view cause = error->cause();
    if (cause.starts_with("node \"") || cause.find(name) != std::string_view::npos) raise(*error);
    fail(error->code(), name, ": ", error->cause());
}

}  // namespace detail

/// The rows that a migration would copy to one node.
struct RowArrival {
    std::string target;
    std::vector<std::string> sources;
    /// For a row's key: the transfer that would bring it here, or 0.
    std::function<std::uint32_t(std::string_view)> transfer_of;
    /// About how large they are in all.
    std::uint64_t bytes = 0;
};

struct Inspection {
    enum Occasion {
        init,    ///< The nodes are about to form a new cluster.
        begin,   ///< A migration among the nodes is about to be recorded.
        resume,  ///< A migrator is about to take over.
        verify,  ///< The nodes are those of the map. What is found becomes the report's `problems`.
    };

    Occasion occasion;
    std::vector<std::string> nodes{};
    /// Only for `Inspection::begin`.
    std::vector<RowArrival> arrivals{};
    /// The nodes whose deletes nobody may be reading, since rows will leave them.
    std::vector<std::string> losing{};
};

/// All that some checks have found. An operator can accept the findings with the codes
/// `ErrorCode::not_durable`, for a node that `secure` would refuse, and `ErrorCode::one_way`, for a
/// source that could not take its rows back.
class Findings {
public:
    void add(ErrorCode code, const std::string& cause) {
        for (const Error& known : errors_) {
            if (std::string_view(known.cause()).find(cause) != std::string_view::npos) return;
        }
        errors_.emplace_back(code, cause);
    }

    /// For a reader of a losing node's changes, such as `the slot "audit"`.
    void add_reader(const std::string& node, const std::string& reader) {
        add(ErrorCode::unsupported,
            detail::concat("node ", detail::quote(node),
                           " would report each row that leaves it as deleted to ", reader,
                           "; stop that, or set accept_false_deletes (--accept-false-deletes)"));
    }

    /// Adds the error that `run` throws. False if there was one.
    template <std::invocable Check>
    bool check(const Check& run) {
        const auto error = detail::attempt(ErrorCode::io_failure, run);
        if (error) add(error->code(), error->cause());
        return !error;
    }

    /// The same, with the node's name in the error.
    template <std::invocable Check>
    bool check(const std::string& node, const Check& run) {
        return check([&] { detail::on_node(node, run); });
    }

    [[nodiscard]] const std::vector<Error>& errors() const { return errors_; }

    /// One error, with a line for each finding and the code of the first.
    void raise_any() const {
        std::string text;
        for (const Error& error : errors_) text.append(text.empty() ? "" : "\n") += error.cause();
        if (!errors_.empty()) detail::fail(errors_.front().code(), text);
    }

private:
    std::vector<Error> errors_;
};

}  // namespace shardring
