import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientInterceptors;
import io.grpc.ManagedChannelBuilder;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.MetadataUtils;
import java.io.ByteArrayInputStream;
import java.io.InputStream;

/** A gRPC service whose request and reply are empty messages, through grpc-java. */
final class Pricing {
  private static final Channel CHANNEL = ManagedChannelBuilder.forTarget(Settings.text("grpc")).usePlaintext().build();
  private static final MethodDescriptor<String, String> QUOTE = MethodDescriptor.newBuilder(new Empty(), new Empty())
                                                                    .setType(MethodDescriptor.MethodType.UNARY)
                                                                    .setFullMethodName("shop.Pricing/Quote")
                                                                    .build();

  private static final class Empty implements MethodDescriptor.Marshaller<String> {
    @Override
    public InputStream stream(String nothing) {
      return new ByteArrayInputStream(new byte[0]);
    }

    @Override
    public String parse(InputStream nothing) {
      return "";
    }
  }

  private Pricing() {}

  static void quote(int milliseconds) {
    Metadata headers = new Metadata();
    headers.put(Metadata.Key.of("ms", Metadata.ASCII_STRING_MARSHALLER), String.valueOf(milliseconds));
    Channel channel = ClientInterceptors.intercept(CHANNEL, MetadataUtils.newAttachHeadersInterceptor(headers));
    ClientCalls.blockingUnaryCall(channel, QUOTE, CallOptions.DEFAULT, "");
  }
}
