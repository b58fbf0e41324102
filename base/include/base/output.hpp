// An output file of the keel command or of an exporter: whole or not at all.
#pragma once

#include <base/drafts.hpp>
#include <base/text.hpp>
#include <future>
#include <stdexcept>

namespace keel::base {

[[noreturn]] inline void fail_to_write(const std::string& path, const std::string& cause) {
    throw std::runtime_error("cannot write " + (path == "-" ? "standard output" : path) + ": " +
                             cause);
}

/// Runs a step in writing `path`, and puts that path into the message of any failure.
template <class Step>
auto writing(const std::string& path, Step step) {
    try {
        return step();
    } catch (const std::system_error& error) {
        fail_to_write(path, error.code().message());
    } catch (const std::runtime_error& error) {
        fail_to_write(path, error.what());
    }
}

/// A file that takes its place on `commit`, so that a failed or interrupted export leaves the
/// earlier one as it was, and nothing else. A pipe, a device, "-" and /dev/stdout are added to.
class StagedFile {
public:
    /// With `random_access`, a stream too gets its bytes only on `commit`.
    enum class Access { in_order, random_access };

    explicit StagedFile(std::string path, Access access = Access::in_order)
        : path_(std::move(path)), destination_(writing(path_, [&] { return Destination(path_); })) {
        writing(path_, [&] {
            if (destination_.is_stream()) stream_.emplace(destination_.open_stream());
            if (stream_ && access == Access::in_order) return;
            draft_path_ = drafts_.emplace(destination_.folder_for_draft()).add();
            draft_.emplace(draft_path_, O_RDWR);
        });
    }

    [[nodiscard]] const Destination& destination() const { return destination_; }
    /// For a library that writes the file itself.
    [[nodiscard]] int descriptor() const { return file().descriptor(); }

    void write(std::string_view bytes) const {
        writing(path_, [&] { file().write(bytes); });
    }
    void commit() {
        writing(path_, [&] {
            if (draft_) draft_->close();
            if (!stream_) return publish(draft_path_, destination_.path());
            if (draft_) stream_->write_contents_of(draft_path_);
            stream_->close();
        });
    }

private:
    [[nodiscard]] const OpenFile& file() const { return draft_ ? *draft_ : *stream_; }

    std::string path_;
    Destination destination_;
    std::optional<OpenFile> stream_;
    std::optional<Drafts> drafts_;
    std::filesystem::path draft_path_;
    std::optional<OpenFile> draft_;
};

/// Text on its way to a file. Call `drain` after each record, and `commit` at the end.
class Output : public Text {
public:
    explicit Output(const std::string& path) : file_(path) {}

    void drain() {
        constexpr size_t batch_bytes = 1 << 20;
        if (size() >= batch_bytes) hand_over();
    }
    void commit() {
        if (writing_.valid()) writing_.get();
        file_.write(view());
        file_.commit();
    }

private:
    /// The kernel's part is a third of an export's work, so another core does it meanwhile.
    void hand_over() {
        if (writing_.valid()) writing_.get();
        std::swap<Text>(*this, batch_);
        clear();
        writing_ = std::async([this] { file_.write(batch_.view()); });
    }

    StagedFile file_;
    Text batch_;
    std::future<void> writing_;
};

}  // namespace keel::base
