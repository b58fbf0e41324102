// A trail as bytes. Only the launchers and tasks of one run exchange these, so the form may change.
#include <format/checksum.hpp>
#include <istream>
#include <ostream>

#include "path/trail.hpp"

namespace keel::analysis {
namespace {

[[noreturn]] void fail() { throw std::runtime_error("a trail is cut short or damaged"); }

/// Everything is written as pieces, each with its size and checksum.
struct Head {
    uint64_t bytes;
    uint64_t checksum;
};

class Saver {
public:
    explicit Saver(std::ostream& out) : out_(out) {}

    void piece(const void* data, size_t bytes) {
        const Head head{bytes, XXH3_64bits(data, bytes)};
        out_.write(reinterpret_cast<const char*>(&head), sizeof head);
        out_.write(static_cast<const char*>(data), static_cast<std::streamsize>(bytes));
    }
    template <class Items>
    void items(const Items& all) {
        piece(all.data(), all.size() * sizeof all[0]);
    }
    template <class... Numbers>
    void numbers(const Numbers&... each) {
        items(std::array{static_cast<uint64_t>(each)...});
    }

    template <class Log>
    void log(const Log& all) {
        items(all.tail);
        items(all.packed.blocks);
        for (const auto& block : all.packed.blocks)
            piece(all.packed.store().read(block.place), block.place.bytes);
    }

private:
    std::ostream& out_;
};

class Loader {
public:
    explicit Loader(std::istream& in) : in_(in) {}

    template <class Items>
    void items(Items& all) {
        constexpr uint64_t most_bytes = 1 << 28;
        Head head{};
        if (!in_.read(reinterpret_cast<char*>(&head), sizeof head) || head.bytes > most_bytes ||
            head.bytes % sizeof all[0] != 0)
            fail();
        all.resize(head.bytes / sizeof all[0]);
        if (!in_.read(reinterpret_cast<char*>(all.data()),
                      static_cast<std::streamsize>(head.bytes)) ||
            XXH3_64bits(all.data(), head.bytes) != head.checksum)
            fail();
    }
    template <class... Numbers>
    void numbers(Numbers&... each) {
        std::vector<uint64_t> all;
        items(all);
        if (all.size() != sizeof...(each)) fail();
        size_t next = 0;
        ((each = static_cast<Numbers>(all[next++])), ...);
    }

    template <class Log>
    void log(Log& all) {
        items(all.tail);
        items(all.packed.blocks);
        if (all.tail.empty()) fail();
        for (auto& block : all.packed.blocks) {
            items(bytes_);
            if (bytes_.size() > BlockStore::most_block_bytes) fail();
            block.place = all.packed.store().add(bytes_);
        }
    }

private:
    std::istream& in_;
    std::vector<uint8_t> bytes_;
};

// These serve both directions. `Part` is const for saving.

template <class Archive, class Part>
void transfer_process(Archive& archive, Part& trail) {
    archive.items(trail.key);
    archive.items(trail.host);
    archive.numbers(trail.rank, trail.has_events, trail.shift_ns, trail.life.begin_ns,
                    trail.life.end_ns);
    archive.items(trail.recorded);
    archive.log(trail.signals);
    archive.log(trail.exchanges);
}

template <class Archive>
void transfer(Archive& archive, ThreadTrail& thread) {
    archive.numbers(thread.tid, thread.is_listener);
    archive.log(thread.steps);
    archive.log(thread.samples);
}

template <class Archive>
void transfer(Archive& archive, StreamTrail& stream) {
    archive.numbers(stream.gpu, stream.stream, stream.gpu_name);
    archive.log(stream.steps);
}

}  // namespace

void save_trail(const Trail& trail, std::ostream& out) {
    Saver saver(out);
    transfer_process(saver, trail);
    saver.numbers(trail.texts.size(), trail.threads.size(), trail.streams.size(),
                  trail.stream_waits.size());
    for (const uint32_t number : trail.texts) saver.items(trail.store->text(number));
    for (const auto& thread : trail.threads) transfer(saver, *thread);
    for (const auto& stream : trail.streams) transfer(saver, *stream);
    for (const auto& [stream, waits] : trail.stream_waits) {
        saver.numbers(stream);
        saver.log(waits.log);
    }
}

std::shared_ptr<Trail> load_trail(std::istream& in, const std::shared_ptr<TrailStore>& store) {
    Loader loader(in);
    auto trail = std::make_shared<Trail>(store);
    transfer_process(loader, *trail);
    size_t texts = 0;
    size_t threads = 0;
    size_t streams = 0;
    size_t waiting_streams = 0;
    loader.numbers(texts, threads, streams, waiting_streams);
    trail->texts.clear();
    for (std::string text; trail->texts.size() < texts; trail->texts.push_back(store->intern(text)))
        loader.items(text);
    while (trail->threads.size() < threads)
        transfer(loader,
                 *trail->threads.emplace_back(std::make_unique<ThreadTrail>(store->blocks)));
    for (uint32_t index = 0; index < streams; ++index) {
        transfer(loader,
                 *trail->streams.emplace_back(std::make_unique<StreamTrail>(store->blocks)));
        trail->lanes.emplace(trail->streams.back()->stream, index);
    }
    for (uint32_t stream = 0; waiting_streams != 0; --waiting_streams) {
        loader.numbers(stream);
        loader.log(trail->stream_waits.try_emplace(stream, store->blocks).first->second.log);
    }
    return trail;
}

}  // namespace keel::analysis
