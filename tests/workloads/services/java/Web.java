/** An HTTP client. */
interface Web {
  String get(String url);

  void post(String url, String body);
}
