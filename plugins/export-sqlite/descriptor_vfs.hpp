// Lets SQLite fill a file that is open but has no name, which its own file layer (VFS) cannot do.
// Nobody else can reach the file and it has no journal, so it needs no locks and no syncing.
#pragma once

#include <sqlite3.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace keel::sqlite {

/// The default VFS, except that the main database is `descriptor`, whatever its name.
class DescriptorVfs : sqlite3_vfs {
public:
    static constexpr const char* name = "keel-descriptor";

    explicit DescriptorVfs(int descriptor)
        : sqlite3_vfs(*sqlite3_vfs_find(nullptr)), descriptor_(descriptor) {
        zName = name;
        szOsFile = std::max<int>(szOsFile, sizeof(File));
        xOpen = open_file;
        xFullPathname = [](sqlite3_vfs*, const char* path, int size, char* out) {
            sqlite3_snprintf(size, out, "%s", path);
            return SQLITE_OK;
        };
        // There is no journal to find or to delete.
        xAccess = [](sqlite3_vfs*, const char*, int, int* found) {
            *found = 0;
            return SQLITE_OK;
        };
        xDelete = [](sqlite3_vfs*, const char*, int) { return SQLITE_OK; };
        sqlite3_vfs_register(this, 0);
    }
    ~DescriptorVfs() { sqlite3_vfs_unregister(this); }
    DescriptorVfs(const DescriptorVfs&) = delete;
    DescriptorVfs& operator=(const DescriptorVfs&) = delete;

    /// The errno of a failed call on the descriptor, or 0.
    [[nodiscard]] int error() const { return error_; }

private:
    struct File : sqlite3_file {
        DescriptorVfs* vfs;
    };

    static int descriptor_of(sqlite3_file* file) {
        return static_cast<File*>(file)->vfs->descriptor_;
    }
    static int failed(sqlite3_file* file, int status) {
        static_cast<File*>(file)->vfs->error_ = errno;
        return status;
    }

    static int read_at(sqlite3_file* file, void* bytes, int size, sqlite3_int64 offset) {
        const ssize_t count = pread(descriptor_of(file), bytes, size, offset);
        if (count < 0) return failed(file, SQLITE_IOERR_READ);
        std::memset(static_cast<char*>(bytes) + count, 0, size - count);
        return count == size ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
    }
    static int write_at(sqlite3_file* file, const void* bytes, int size, sqlite3_int64 offset) {
        for (ssize_t done = 0; done < size;) {
            const ssize_t count =
                pwrite(descriptor_of(file), static_cast<const char*>(bytes) + done, size - done,
                       offset + done);
            if (count < 0) return failed(file, SQLITE_IOERR_WRITE);
            done += count;
        }
        return SQLITE_OK;
    }
    static int resize(sqlite3_file* file, sqlite3_int64 size) {
        return ftruncate(descriptor_of(file), size) == 0 ? SQLITE_OK
                                                         : failed(file, SQLITE_IOERR_TRUNCATE);
    }
    static int size_of(sqlite3_file* file, sqlite3_int64* size) {
        struct stat status{};
        if (fstat(descriptor_of(file), &status) != 0) return failed(file, SQLITE_IOERR_FSTAT);
        *size = status.st_size;
        return SQLITE_OK;
    }

    static int open_file(sqlite3_vfs* vfs, const char* path, sqlite3_file* file, int flags,
                         int* granted_flags) {
        if ((flags & SQLITE_OPEN_MAIN_DB) == 0) {  // a temporary file, for sorting an index
            sqlite3_vfs* standard = sqlite3_vfs_find(nullptr);
            return standard->xOpen(standard, path, file, flags, granted_flags);
        }
        constexpr auto do_nothing = [](sqlite3_file*, int) { return SQLITE_OK; };
        static constexpr sqlite3_io_methods methods{
            .iVersion = 1,
            .xClose = [](sqlite3_file*) { return SQLITE_OK; },
            .xRead = read_at,
            .xWrite = write_at,
            .xTruncate = resize,
            .xSync = do_nothing,
            .xFileSize = size_of,
            .xLock = do_nothing,
            .xUnlock = do_nothing,
            .xCheckReservedLock =
                [](sqlite3_file*, int* reserved) {
                    *reserved = 0;
                    return SQLITE_OK;
                },
            .xFileControl = [](sqlite3_file*, int, void*) { return SQLITE_NOTFOUND; },
            .xSectorSize = [](sqlite3_file*) { return 4096; },
            .xDeviceCharacteristics = [](sqlite3_file*) { return 0; }};
        file->pMethods = &methods;
        static_cast<File*>(file)->vfs = static_cast<DescriptorVfs*>(vfs);
        if (granted_flags != nullptr) *granted_flags = flags;
        return SQLITE_OK;
    }

    int descriptor_;
    int error_ = 0;
};

}  // namespace keel::sqlite
