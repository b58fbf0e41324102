add_executable(io-user user.c)
target_compile_options(io-user PRIVATE -g -O0)
# The headers then call __read_chk, open64, __fprintf_chk and their like.
add_executable(io-user-fortified user.c)
target_compile_options(io-user-fortified PRIVATE -g -O2 -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2
                       -D_FILE_OFFSET_BITS=64)
