import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Runs SQL in Spark. Each line of input is a JSON string, and is answered by a line of JSON. */
public class Session {
  public static void main(String[] args) throws Exception {
    PrintStream replies = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    System.setOut(System.err);
    SparkSession spark = SparkSession.builder().enableHiveSupport().getOrCreate();
    ObjectMapper json = new ObjectMapper();
    BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line = requests.readLine(); line != null; line = requests.readLine()) {
      Map<String, String> reply;
      try {
        reply = Map.of("output", text(spark.sql(json.readValue(line, String.class))));
      } catch (Exception failure) {
        reply = Map.of("error", failure.toString());
      }
      replies.println(json.writeValueAsString(reply));
    }
    System.exit(0);
  }

  private static String text(Dataset<Row> rows) {
    String[] names = IntStream.range(0, rows.columns().length).mapToObj(i -> "c" + i).toArray(String[]::new);
    if (names.length == 0) {
      return "";
    }
    String[] casts = Arrays.stream(names)
        .map(name -> "coalesce(cast(" + name + " AS STRING), r'\\N')").toArray(String[]::new);
    return rows.toDF(names).selectExpr(casts).collectAsList().stream()
        .map(row -> row.mkString("\t")).collect(Collectors.joining("\n"));
  }
}
