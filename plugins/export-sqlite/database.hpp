// The little of SQLite that filling a new database needs.
#pragma once

#include <sqlite3.h>

#include <base/output.hpp>
#include <memory>
#include <optional>

#include "descriptor_vfs.hpp"

namespace keel::sqlite {

class Database {
public:
    /// `name` is what messages call the empty file that `descriptor` has open.
    Database(int descriptor, std::string name) : name_(std::move(name)), vfs_(descriptor) {
        sqlite3* handle = nullptr;
        const int status = sqlite3_open_v2(
            "draft", &handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, DescriptorVfs::name);
        handle_.reset(handle);
        check(status);
    }

    void execute(const char* sql) const {
        check(sqlite3_exec(get(), sql, nullptr, nullptr, nullptr));
    }

    void check(int status) const {
        if (status == SQLITE_OK || status == SQLITE_DONE) return;
        int cause = vfs_.error();
        if (cause == 0 && status == SQLITE_IOERR) cause = sqlite3_system_errno(get());
        base::fail_to_write(name_, cause != 0 ? std::strerror(cause) : sqlite3_errmsg(get()));
    }

    [[nodiscard]] sqlite3* get() const { return handle_.get(); }

private:
    std::string name_;
    DescriptorVfs vfs_;
    std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_{nullptr, sqlite3_close};
};

/// NULL, or an integer.
using Number = std::optional<uint64_t>;

/// Adds rows to one table: `(table << first << second).insert()`. Values are only ever bound.
class Table {
public:
    Table(const Database& database, const std::string& name) : database_(database) {
        prepare("SELECT * FROM " + name);
        std::string row = "(?";
        for (int i = 1; i < sqlite3_column_count(statement_.get()); ++i) row += ",?";
        std::string sql = "INSERT INTO " + name + " SELECT * FROM (VALUES " + row;
        for (int i = 1; i < batch_rows; ++i) sql += ")," + row;
        prepare(sql + ")) LIMIT ?");
    }

    Table& operator<<(Number value) {
        return value ? add_integer(static_cast<int64_t>(*value))
                     : bound(sqlite3_bind_null(statement_.get(), ++column_));
    }
    Table& operator<<(std::string_view text) {
        scratch_.clear();
        base::append_utf8(scratch_, text);
        return bound(sqlite3_bind_text64(statement_.get(), ++column_, scratch_.data(),
                                         scratch_.size(), SQLITE_TRANSIENT, SQLITE_UTF8));
    }
    Table& add_text_or_null(const char* text) { return text ? *this << text : *this << Number(); }
    Table& add_integer(int64_t value) {
        return bound(sqlite3_bind_int64(statement_.get(), ++column_, value));
    }
    /// SQLite stores NaN as NULL.
    Table& add_real(double value) {
        return bound(sqlite3_bind_double(statement_.get(), ++column_, value));
    }

    void insert() {
        if (++rows_ == batch_rows) flush();
    }
    /// Call after the last row.
    void flush() {
        sqlite3_stmt* statement = statement_.get();
        bound(sqlite3_bind_int(statement, sqlite3_bind_parameter_count(statement), rows_));
        column_ = rows_ = 0;
        database_.check(sqlite3_step(statement));
        sqlite3_reset(statement);
    }

private:
    static constexpr int batch_rows = 32;  // each run of a statement seeks the table's end anew

    void prepare(const std::string& sql) {
        sqlite3_stmt* statement = nullptr;
        database_.check(sqlite3_prepare_v2(database_.get(), sql.c_str(), -1, &statement, nullptr));
        statement_.reset(statement);
    }
    Table& bound(int status) {
        database_.check(status);
        return *this;
    }

    const Database& database_;
    std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_{nullptr, sqlite3_finalize};
    int column_ = 0;
    int rows_ = 0;
    base::Text scratch_;
};

}  // namespace keel::sqlite
