// A folder of output files that appear only once all are written.
#pragma once

#include <deque>
#include <filesystem>
#include <support/export/output.hpp>

namespace keel::csv {

namespace fs = std::filesystem;

/// A large job has more files than a process may keep open, so each is open only to be added to.
class Folder {
public:
    struct File {
        fs::path name;  ///< within the folder
        support::Text pending;
    };

    explicit Folder(const std::string& path)
        : path_(path), staged_(path_ / support::staging_name()) {
        std::error_code error;
        created_ = fs::create_directory(path_, error);
        if (error == std::errc::file_exists) fail("it is a file, and this format makes a folder");
        if (!error) fs::create_directory(staged_, error);
        check(error);
    }
    ~Folder() {
        std::error_code ignored;
        fs::remove_all(staged_, ignored);
        if (created_) fs::remove(path_, ignored);
    }
    Folder(const Folder&) = delete;
    Folder& operator=(const Folder&) = delete;

    /// A new file, STEM.csv, in a subfolder unless that is empty. The names come from the trace,
    /// so they are made harmless, and then different from all others.
    File& add(std::string_view subfolder, std::string_view stem) {
        const std::string name = unique(fs::path(harmless(subfolder)) / harmless(stem));
        return files_.emplace_back(File{name + ".csv", {}});
    }
    /// `name`, or "NAME-2" and so on if it was asked for before.
    std::string unique(const std::string& name) {
        const int uses = ++uses_[name];
        return uses == 1 ? name : unique(name + '-' + std::to_string(uses));
    }

    /// Call after adding `bytes` to some file's pending text.
    void grown(File& file, size_t bytes) {
        pending_bytes_ += bytes;
        if (file.pending.size() >= batch_bytes) flush(file);
        if (pending_bytes_ >= most_pending_bytes) {
            pending_bytes_ = 0;
            for (File& each : files_) {
                flush(each);
                std::exchange(each.pending, {});  // unlike clear(), gives the memory back
            }
        }
    }

    /// Replaces the files of the same names, and leaves the folder's others alone.
    void commit() {
        for (File& file : files_) flush(file);
        std::error_code error;
        for (const File& file : files_) {
            const fs::path target = path_ / file.name;
            if (file.name.has_parent_path() && fs::is_symlink(target.parent_path()))
                fail("a host's folder in it is a link");
            fs::create_directories(target.parent_path(), error);
            if (!error) fs::rename(staged_path(file), target, error);
            check(error);
        }
        created_ = false;
    }

private:
    static constexpr size_t batch_bytes = 256 << 10;
    static constexpr size_t most_pending_bytes = 16 << 20;

    static std::string harmless(std::string_view text) {
        std::string name(text.substr(0, 120));  // a staged file's name is two of these
        for (char& c : name)
            if (std::isalnum(static_cast<uint8_t>(c)) == 0 && c != '.' && c != '-') c = '_';
        if (name.starts_with('.')) name[0] = '_';
        return name;
    }

    [[nodiscard]] fs::path staged_path(const File& file) const {
        std::string name = file.name;
        std::replace(name.begin(), name.end(), '/', '+');
        return staged_ / name;
    }

    void flush(File& file) {
        if (file.pending.size() == 0) return;
        const int descriptor =
            open(staged_path(file).c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
        int cause =
            descriptor >= 0 && support::write_all(descriptor, file.pending.view()) ? 0 : errno;
        if (descriptor >= 0 && close(descriptor) != 0 && cause == 0) cause = errno;
        check({cause, std::generic_category()});
        file.pending.clear();
    }

    [[noreturn]] void fail(const char* cause) const { support::fail_to_write(path_, cause); }
    void check(const std::error_code& error) const {
        if (error) fail(error.message().c_str());
    }

    fs::path path_;
    fs::path staged_;
    bool created_ = false;
    std::deque<File> files_;
    support::TextMap<int> uses_;
    size_t pending_bytes_ = 0;  // added since the files last gave their memory back
};

}  // namespace keel::csv
