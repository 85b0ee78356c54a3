add_library(akd_pieces STATIC piece.c pieces.c reduce.c rows.c scan.c sort.c views.c)
target_link_libraries(akd_pieces PUBLIC akd_backend PRIVATE akd_simd)
