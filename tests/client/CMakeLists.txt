akd_check_test(client LIBRARIES akd_test_support
               SOURCES accumulator.c arguments.c autostart.c background.c columns.c fork.c
                       groups.c layouts.c merge.c resident.c sharing.c watching.c)
akd_check_test(surroundings SOURCES descriptors.c stalls.c LIBRARIES akd_test_support)
akd_check_test(devices SOURCES devices.c LIBRARIES akd_test_support)
set_tests_properties(devices PROPERTIES DEPENDS gpu-suite-pocl)
akd_check_test(threads SOURCES threads.c LIBRARIES akd_test_support m)
