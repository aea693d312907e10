# What `cmake --install` puts beside the binary, and the Debian package.
include(GNUInstallDirs)

add_custom_command(
  OUTPUT whylag.1.gz
  COMMAND gzip -9nc ${CMAKE_CURRENT_SOURCE_DIR}/whylag.1 > whylag.1.gz
  DEPENDS whylag.1)
add_custom_target(man_page ALL DEPENDS whylag.1.gz)
add_dependencies(whylag man_page)

install(TARGETS whylag)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/whylag.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES whylag.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME whylag)
install(FILES _whylag DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ TYPE DOC)
install(FILES copyright ../helm/whylag/files/alerts.yaml ../helm/whylag/files/dashboard.json TYPE DOC)

# These lie outside any prefix, so only the package and `--component service` have them.
install(FILES whylag.service DESTINATION /lib/systemd/system COMPONENT service EXCLUDE_FROM_ALL)
install(FILES whylag.conf DESTINATION /etc/whylag COMPONENT service EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The whylag developers")
set(CPACK_PACKAGE_DESCRIPTION "An eBPF probe that names the late record, what it waits on, and for how long.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles postinst prerm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
include(CPack)
