#include <sys/ioctl.h>

#include <reader.hpp>
#include <semaphore>
#include <testing/testing.hpp>

#include "capture.hpp"

using namespace keel::kfd;

namespace {

const std::string unmap_line = "b 10 -7 @a(2) 1ea0 2\n";

/// A reader of one stream, which is a pipe.
struct Rig : Capture {
    int stream = -1;
    int driver_end = -1;
    std::optional<Reader> reader;

    Rig() {
        int ends[2];
        REQUIRE(pipe2(ends, O_NONBLOCK) == 0);
        driver_end = ends[1];
        std::vector<Descriptor> streams;
        stream = streams.emplace_back(ends[0], "pipe").fd();
        reader.emplace(host(), Machine{.gpus = {{0x1ea0, 2}}}, std::move(streams));
    }
    ~Rig() {
        reader.reset();
        close(driver_end);
    }

    void send(const std::string& bytes) const {
        REQUIRE(write(driver_end, bytes.data(), bytes.size()) == std::ssize(bytes));
    }
    void wait_until_drained() const {
        for (int bytes = 0; ioctl(driver_end, FIONREAD, &bytes) == 0 && bytes != 0;) usleep(50);
    }
};

}  // namespace

TEST_CASE_FIXTURE(Rig, "what is written just before the end is recorded") {
    CHECK(fcntl(stream, F_GETFD) == FD_CLOEXEC);
    for (int i = 0; i < 20; ++i) send(unmap_line);
    reader.reset();
    CHECK(of("unmap").size() == 20);
    CHECK(losses.empty());
    CHECK(fcntl(stream, F_GETFD) == -1);
}

TEST_CASE_FIXTURE(Rig, "a stalled trace does not stall the draining, and the excess is counted") {
    std::binary_semaphore disk(0);
    before_emit = [&] {
        if (events.empty()) disk.acquire();
    };
    // Long lines fill the backlog with few events. Whole reads hold whole lines.
    std::string line = unmap_line;
    line.insert(line.size() - 1, 256 - line.size(), ' ');
    std::string burst;
    for (int i = 0; i < 128; ++i) burst += line;
    const size_t bursts = 2 * Reader::backlog_bytes / burst.size() + 8;
    for (size_t i = 0; i < bursts; ++i) {
        send(burst);
        wait_until_drained();
    }
    disk.release();
    reader.reset();
    uint64_t counted = 0;
    for (const auto& [count, cause] : losses) counted += count != KEEL_LOST_UNKNOWN ? count : 0;
    CHECK(counted > 0);
    CHECK(of("unmap").size() + counted == bursts * 128);
}

TEST_CASE_FIXTURE(Rig, "a file that the program put in a stream's place is not read or closed") {
    int own[2];
    REQUIRE(pipe2(own, O_NONBLOCK) == 0);
    REQUIRE(dup2(own[0], stream) == stream);
    REQUIRE(write(own[1], "mine\n", 5) == 5);
    reader.reset();
    char text[8];
    CHECK(read(stream, text, sizeof text) == 5);
    REQUIRE(losses.size() == 1);
    CHECK_CONTAINS(losses[0].second, "closed");
    for (const int fd : {own[0], own[1], stream}) close(fd);
}
