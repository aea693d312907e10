import java.time.Duration;
import java.util.function.Consumer;
import org.springframework.scheduling.annotation.SchedulingConfigurer;
import org.springframework.scheduling.config.ScheduledTaskRegistrar;

/** The background work, registered as @Scheduled(fixedDelay) would, but only what the arguments ask for. */
record Jobs(Web web, Handler handler) implements SchedulingConfigurer {
  @Override
  public void configureTasks(ScheduledTaskRegistrar tasks) {
    int pause = Settings.number("every");
    repeat(tasks, "long_poll", 1, web::get);
    repeat(tasks, "metrics", pause, url -> web.post(url, "up 1\n"));
    repeat(tasks, "query", pause, amount -> Database.query(Integer.parseInt(amount)));
    repeat(tasks, "refresh", pause, handler::refreshRates);
  }

  private static void repeat(ScheduledTaskRegistrar tasks, String argument, int pause, Consumer<String> job) {
    if (Settings.has(argument))
      tasks.addFixedDelayTask(() -> job.accept(Settings.text(argument)), Duration.ofMillis(pause));
  }
}
