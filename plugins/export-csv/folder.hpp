// A folder of output files that appear only once all are written.
#pragma once

#include <base/draft_tree.hpp>
#include <base/output.hpp>
#include <deque>
#include <filesystem>

namespace keel::csv {

namespace fs = std::filesystem;

class Folder {
public:
    struct File {
        fs::path name;  ///< within the folder
        fs::path draft;
        base::Text pending;
    };

    explicit Folder(const std::string& path) : path_(path) {
        base::writing(path_, [&] {
            const base::Destination destination(path);
            target_ = destination.path();
            if (!target_.has_filename()) target_ = target_.parent_path();
            if (destination.is_folder())
                drafts_.emplace(target_);
            else if (destination.is_stream() || fs::exists(target_))
                throw std::runtime_error("it is a file, and this format makes a folder");
            else
                drafts_.emplace(fs::canonical(target_.parent_path()));
        });
    }

    /// A new file, STEM.csv, in a subfolder unless that is empty. The names come from the trace,
    /// so they are made harmless, and then different from all others.
    File& add(std::string_view subfolder, std::string_view stem) {
        const std::string name = unique(fs::path(safe_file_name(subfolder)) / safe_file_name(stem));
        const fs::path draft = base::writing(path_, [&] { return drafts_->add(); });
        return files_.emplace_back(File{name + ".csv", draft, {}});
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

    /// Replaces an earlier export's files of the same names, and leaves the folder's others alone.
    void commit() {
        std::vector<base::NamedDraft> drafts;
        for (File& file : files_) {
            flush(file);
            drafts.push_back({file.draft, file.name});
        }
        base::writing(path_, [&] { base::publish_all(drafts, target_); });
    }

private:
    static constexpr size_t batch_bytes = 256 << 10;
    static constexpr size_t most_pending_bytes = 16 << 20;

    static std::string safe_file_name(std::string_view text) {
        constexpr size_t max_name_bytes = 120;
        std::string name(text.substr(0, max_name_bytes));
        for (char& c : name)
            if (std::isalnum(static_cast<uint8_t>(c)) == 0 && c != '.' && c != '-') c = '_';
        if (name.starts_with('.')) name[0] = '_';
        return name;
    }

    void flush(File& file) {
        if (file.pending.size() == 0) return;
        base::writing(path_, [&] {
            base::OpenFile draft(file.draft, O_WRONLY | O_APPEND);
            draft.write(file.pending.view());
            draft.close();
        });
        file.pending.clear();
    }

    std::string path_;  // as the user gave it
    fs::path target_;
    std::optional<base::Drafts> drafts_;
    std::deque<File> files_;
    base::TextMap<int> uses_;
    size_t pending_bytes_ = 0;  // added since the files last gave their memory back
};

}  // namespace keel::csv
