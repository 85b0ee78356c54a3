akd_package_test(docs)
