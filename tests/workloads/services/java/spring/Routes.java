import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

@RestController
class Routes {
  @GetMapping("/healthz")
  String health() {
    return "ok";
  }

  @GetMapping("/orders")
  String orders(@RequestParam int ms) {
    Database.query(ms);
    return "[]";
  }
}
