add_library(akd_user STATIC blocks.c cpu_compiler.c launches.c on_cpu.c on_gpu.c program.c
            guarded_outputs.c)
target_link_libraries(akd_user PUBLIC akd_cpu akd_gpu)
