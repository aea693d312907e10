# What `cmake --install` puts beside the binary, and what scripts/bundle.sh needs.
include(GNUInstallDirs)

add_custom_command(
  OUTPUT whylag.1.gz
  COMMAND gzip -9nc ${CMAKE_CURRENT_SOURCE_DIR}/whylag.1 > whylag.1.gz
  DEPENDS whylag.1)
add_custom_target(man_page ALL DEPENDS whylag.1.gz)
add_executable(launcher EXCLUDE_FROM_ALL launcher.cpp)
if(NOT WHYLAG_SANITIZERS)
  target_link_options(launcher PRIVATE -static -Wl,--gc-sections)
endif()
add_dependencies(whylag man_page)

install(TARGETS whylag)
install(FILES ${PROJECT_BINARY_DIR}/kubectl-whylag TYPE BIN)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/whylag.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES whylag.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME whylag)
install(FILES _whylag DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
# As in the source, so that their links hold.
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs TYPE DOC)
install(DIRECTORY ../examples ../helm ../kubernetes DESTINATION ${CMAKE_INSTALL_DOCDIR}/deploy)
install(FILES ../README.md DESTINATION ${CMAKE_INSTALL_DOCDIR}/deploy)
install(FILES copyright ../helm/whylag/files/alerts.yaml ../helm/whylag/files/dashboard.json TYPE DOC)
