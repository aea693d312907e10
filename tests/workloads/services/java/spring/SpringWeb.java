import org.springframework.http.client.SimpleClientHttpRequestFactory;
import org.springframework.web.client.RestClient;

/** RestClient on blocking sockets. */
final class SpringWeb implements Web {
  private final RestClient client = RestClient.builder().requestFactory(new SimpleClientHttpRequestFactory()).build();

  @Override
  public String get(String url) {
    return client.get().uri(url).retrieve().body(String.class);
  }

  @Override
  public void post(String url, String body) {
    client.post().uri(url).body(body).retrieve().toBodilessEntity();
  }
}
