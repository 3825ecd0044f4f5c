#pragma once

#include <libpq-fe.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardring/core/error.hpp"
#include "shardring/store/per_process.hpp"
#include "shardring/util/parse.hpp"

// Needs libpq.
namespace shardring {

/// A statement that failed, or a connection that did.
class [[gnu::visibility("default")]] PostgresError : public Error {
public:
    PostgresError(ErrorCode error_code, const std::string& message, std::string state)
        : Error(error_code, message), state_(std::move(state)) {}

    /// The SQLSTATE, such as "23505"; empty if the server gave none.
    [[nodiscard]] const std::string& state() const noexcept { return state_; }

private:
    std::string state_;
};

/// A statement's rows, as text.
class PostgresResult {
public:
    explicit PostgresResult(PGresult* result) : result_(result, PQclear) {}

    [[nodiscard]] std::size_t size() const {
        return static_cast<std::size_t>(PQntuples(result_.get()));
    }
    [[nodiscard]] bool is_null(std::size_t row, int column = 0) const {
        return PQgetisnull(result_.get(), static_cast<int>(row), column) != 0;
    }
    /// Empty for NULL.
    [[nodiscard]] std::string text(std::size_t row = 0, int column = 0) const {
        if (row >= size()) detail::fail(ErrorCode::bad_argument, "the result has no row ", row);
        return PQgetvalue(result_.get(), static_cast<int>(row), column);
    }
    [[nodiscard]] std::uint64_t number(std::size_t row = 0, int column = 0) const {
        return detail::parse_integer<std::uint64_t>(text(row, column)).value_or(0);
    }
    [[nodiscard]] PGresult* handle() const noexcept { return result_.get(); }

private:
    std::unique_ptr<PGresult, void (*)(PGresult*)> result_;
};

/// One connection, opened on demand, and again after a failure or in a forked child, but never in
/// the middle of a transaction. It throws `PostgresError`. Not thread-safe.
class PostgresConnection {
public:
    /// `address` is a libpq URL or connection string. `setup` runs on every new connection.
    explicit PostgresConnection(std::string address, std::string setup = {},
                                std::chrono::milliseconds timeout = {})
        : address_(std::move(address)), setup_(std::move(setup)), timeout_(timeout) {}
    PostgresConnection(const PostgresConnection&) = delete;
    PostgresConnection& operator=(const PostgresConnection&) = delete;
    ~PostgresConnection() { close(); }

    /// `parameters` are $1, $2 and so on. Without any, `sql` may hold several statements.
    PostgresResult query(const std::string& sql, const std::vector<std::string>& parameters = {}) {
        open();
        return execute(sql, parameters);
    }

    /// Starts one statement whose rows `next_row` gives one by one, so that they need not fit in
    /// memory. Any other call before their end gives the connection up.
    void stream(const std::string& sql, const std::vector<std::string>& parameters = {}) {
        open();
        send(sql, parameters);
        PQsetSingleRowMode(connection_);
        streaming_ = true;
    }

    [[nodiscard]] std::optional<PostgresResult> next_row() {
        if (!streaming_) return std::nullopt;
        PostgresResult result = next_result();
        if (PQresultStatus(result.handle()) == PGRES_SINGLE_TUPLE) return result;
        streaming_ = false;
        finish(result);
        return std::nullopt;
    }

    /// As `stream`, but through COPY, which is quicker and takes no parameters. All columns must be
    /// text, and `next_fields` gives them.
    void copy_out(const std::string& select) {
        open();
        send("COPY (" + select + ") TO STDOUT (FORMAT binary)", {});
        const PostgresResult result = next_result();
        streaming_ = PQresultStatus(result.handle()) == PGRES_COPY_OUT;
        skipped_bytes_ = 19;  // the header of the format
        if (!streaming_) finish(result);
    }

    /// The fields are valid until the next call, and NULL is empty. False after the last row.
    [[nodiscard]] bool next_fields(std::vector<std::string_view>& fields) {
        while (streaming_) {
            char* data = nullptr;
            int size = 0;
            while ((size = PQgetCopyData(connection_, &data, 1)) == 0 && wait_for(POLLIN)) {}
            copied_.reset(data);
            if (size == 0 || size < -1) check(nullptr);
            if (size == -1) break;
            std::string_view rest(data, static_cast<std::size_t>(size));
            rest.remove_prefix(std::exchange(skipped_bytes_, 0));
            const std::size_t count = take_length(rest, 2);
            fields.resize(count);
            for (std::string_view& field : fields) {
                const std::size_t length = take_length(rest, 4);
                field = rest.substr(0, length);
                rest.remove_prefix(field.size());
            }
            if (count > 0) return true;
        }
        if (std::exchange(streaming_, false)) finish(next_result());
        return false;
    }

    /// Runs a COPY FROM STDIN on `data`.
    void copy_in(const std::string& sql, std::string_view data) {
        open();
        send(sql, {});
        PostgresResult result = next_result();
        if (PQresultStatus(result.handle()) == PGRES_COPY_IN) {
            PQsetnonblocking(connection_, 1);
            constexpr std::size_t block = 1 << 16;
            for (std::size_t at = 0; at < data.size(); at += block) {
                PQputCopyData(connection_, &data[at],
                              static_cast<int>(std::min(block, data.size() - at)));
                flush();
            }
            const bool ended = PQputCopyEnd(connection_, nullptr) == 1;
            flush();
            PQsetnonblocking(connection_, 0);
            streaming_ = !ended;  // so that the next call gives the connection up
            if (!ended) check(nullptr);
            result = next_result();
        }
        finish(result);
    }

    /// A later call fails, and closes the connection, when the server has been silent for this
    /// long. With 0 it waits for ever.
    void set_timeout(std::chrono::milliseconds timeout) noexcept { timeout_ = timeout; }
    [[nodiscard]] std::chrono::milliseconds timeout() const noexcept { return timeout_; }

    /// `text` as a constant in SQL, for where a parameter cannot stand.
    [[nodiscard]] std::string literal(std::string_view text) {
        open();
        const std::unique_ptr<char, void (*)(void*)> escaped(
            PQescapeLiteral(connection_, text.data(), text.size()), PQfreemem);
        if (!escaped)
            detail::fail(ErrorCode::bad_argument, detail::quote(text),
                         " is not valid text for PostgreSQL");
        return escaped.get();
    }

    /// For libpq's own calls.
    [[nodiscard]] PGconn* handle() {
        open();
        return connection_;
    }

    /// Rolls back unless it is committed.
    class Transaction {
    public:
        explicit Transaction(PostgresConnection& connection, const std::string& begin = "BEGIN")
            : connection_(connection) {
            connection.open();
            connection.in_transaction_ = true;
            try {
                first_result_ = connection.query(begin);
            } catch (...) {
                connection.roll_back();
                throw;
            }
        }
        Transaction(const Transaction&) = delete;
        Transaction& operator=(const Transaction&) = delete;
        ~Transaction() { connection_.roll_back(); }

        /// That of the last statement in `begin`.
        [[nodiscard]] const PostgresResult& first_result() const noexcept { return first_result_; }

        void commit() {
            // The server answers COMMIT of a failed transaction with a quiet ROLLBACK.
            if (std::string_view(PQcmdStatus(connection_.query("COMMIT").handle())) != "COMMIT")
                throw PostgresError(ErrorCode::io_failure,
                                    "the transaction had failed, and was rolled back", "25P02");
        }

    private:
        PostgresConnection& connection_;
        PostgresResult first_result_{nullptr};
    };

private:
    void open() {
        if (streaming_) close();
        if (in_transaction_ && process_.is_ours()) return;
        // The second read finds the end of a connection whose server said goodbye while we were
        // idle.
        if (connection_ != nullptr && process_.is_ours() && PQconsumeInput(connection_) != 0 &&
            PQconsumeInput(connection_) != 0)
            return;
        close();
        process_ = {};
        // The address comes last, so that it overrides the defaults.
        const std::array<const char*, 5> names{"connect_timeout", "client_encoding",
                                               "fallback_application_name", "dbname", nullptr};
        const auto seconds = std::chrono::ceil<std::chrono::seconds>(timeout_).count();
        const std::string patience = detail::concat(seconds == 0 || seconds > 10 ? 10 : seconds);
        const std::array<const char*, 5> values{patience.c_str(), "UTF8", "shardring",
                                                address_.c_str(), nullptr};
        connection_ = PQconnectdbParams(names.data(), values.data(), 1);
        if (PQstatus(connection_) != CONNECTION_OK) check(nullptr);
        PQsetNoticeProcessor(
            connection_, [](void*, const char*) {}, nullptr);
        if (setup_.empty()) return;
        try {
            execute(setup_, {});
        } catch (...) {
            close();
            throw;
        }
    }

    void close() noexcept {
        streaming_ = false;
        if (connection_ == nullptr) return;
        // In a child, a goodbye would end the parent's session.
        process_.is_ours() ? PQfinish(connection_)
                           : static_cast<void>(::close(PQsocket(connection_)));
        connection_ = nullptr;
    }

    void roll_back() noexcept {
        in_transaction_ = false;
        if (streaming_) close();
        if (connection_ == nullptr || !process_.is_ours() ||
            PQtransactionStatus(connection_) == PQTRANS_IDLE)
            return;
        try {
            execute("ROLLBACK", {});
        } catch (...) {
            close();
        }
    }

    /// To a deadline, so that signals cannot put the timeout off. False if the connection failed.
    bool wait_for(short events) {
        using std::chrono::steady_clock;
        const auto deadline = steady_clock::now() + timeout_;
        for (pollfd socket{PQsocket(connection_), events, 0}; socket.fd >= 0;) {
            const auto left =
                std::chrono::ceil<std::chrono::milliseconds>(deadline - steady_clock::now())
                    .count();
            const bool unlimited = timeout_.count() == 0;
            if (::poll(&socket, 1,
                       unlimited ? -1
                                 : static_cast<int>(std::clamp<std::int64_t>(left, 0, 60'000))) > 0)
                return PQconsumeInput(connection_) != 0;
            if (unlimited || left > 0) continue;
            const std::string server =
                detail::concat(PQhost(connection_), ":", PQport(connection_));
            close();
            throw PostgresError(ErrorCode::store_unavailable,
                                detail::concat("PostgreSQL at ", detail::printable(server),
                                               ": timeout after ", timeout_.count(), " ms"),
                                "");
        }
        return false;
    }

    void finish(const PostgresResult& last) {
        while (next_result().handle() != nullptr) {}
        check(last.handle());
    }

    /// From a number of that many bytes, the highest first. -1 stands for nothing, and gives 0.
    static std::size_t take_length(std::string_view& rest, std::size_t bytes) {
        std::size_t length = 0;
        for (const char byte : rest.substr(0, bytes))
            length = length << 8U | static_cast<unsigned char>(byte);
        const bool is_none = rest.starts_with('\xff');
        rest = rest.substr(bytes);
        return is_none ? 0 : length;
    }

    void flush() {
        while (PQflush(connection_) == 1 && wait_for(POLLIN | POLLOUT)) {}
    }

    void send(const std::string& sql, const std::vector<std::string>& parameters) {
        std::vector<const char*> values;
        for (const std::string& parameter : parameters) {
            if (parameter.find('\0') != std::string::npos)
                detail::fail(ErrorCode::bad_argument,
                             "PostgreSQL text cannot hold the zero byte in ",
                             detail::quote(parameter));
            values.push_back(parameter.c_str());
        }
        PQsetnonblocking(connection_, 1);
        const int sent =
            values.empty()
                ? PQsendQuery(connection_, sql.c_str())
                : PQsendQueryParams(connection_, sql.c_str(), static_cast<int>(values.size()),
                                    nullptr, values.data(), nullptr, nullptr, 0);
        if (sent != 0) flush();
        PQsetnonblocking(connection_, 0);  // as users of `handle` expect
        if (sent == 0) check(nullptr);
    }

    /// Its handle is null after the last.
    PostgresResult next_result() {
        while (PQisBusy(connection_) != 0 && wait_for(POLLIN)) {}
        return PostgresResult(PQgetResult(connection_));
    }

    /// The last statement's result, or the first error.
    PostgresResult execute(const std::string& sql, const std::vector<std::string>& parameters) {
        send(sql, parameters);
        PostgresResult last = next_result();
        while (true) {
            const ExecStatusType status = PQresultStatus(last.handle());
            // The results of a COPY never end.
            if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT || status == PGRES_COPY_BOTH) {
                close();
                detail::fail(ErrorCode::unsupported, "COPY needs libpq's own calls, on handle()");
            }
            PostgresResult next = next_result();
            if (next.handle() == nullptr) break;
            if (status != PGRES_FATAL_ERROR) last = std::move(next);
            if (PQstatus(connection_) != CONNECTION_OK) break;
        }
        check(last.handle());
        return last;
    }

    void check(const PGresult* handle) const {
        if (PQresultStatus(handle) == PGRES_COMMAND_OK || PQresultStatus(handle) == PGRES_TUPLES_OK)
            return;
        const auto field = [handle](int code) {
            const char* text = PQresultErrorField(handle, code);
            return std::string(text != nullptr ? text : "");
        };
        const bool lost = PQstatus(connection_) != CONNECTION_OK;
        std::string cause = field(PG_DIAG_MESSAGE_PRIMARY);
        if (cause.empty()) cause = PQerrorMessage(connection_);
        cause = cause.substr(0, cause.find('\n'));
        if (const std::string more = field(PG_DIAG_MESSAGE_DETAIL); !more.empty())
            cause += "; " + more;
        throw PostgresError(lost ? ErrorCode::store_unavailable : ErrorCode::io_failure,
                            "PostgreSQL: " + detail::printable(cause),
                            lost ? "" : field(PG_DIAG_SQLSTATE));
    }

    std::string address_;
    std::string setup_;
    std::chrono::milliseconds timeout_;
    PGconn* connection_ = nullptr;
    bool streaming_ = false;
    std::size_t skipped_bytes_ = 0;
    std::unique_ptr<char, void (*)(void*)> copied_{nullptr, PQfreemem};
    detail::ProcessMark process_;
    bool in_transaction_ = false;
};

}  // namespace shardring
