akd_package_test(systemd)
