package sample

import (
	"fmt"
	"strings"
)

// ads returns ad_id to ad_group_id.
func ads() []string {
	brands := strings.Fields("青禾 远山 星野 云帆 木棉 白鹭 晨光 海棠 松果 小满 北辰 拾味")
	goods := strings.Fields("耳机 跑鞋 咖啡 面膜 台灯 背包 绿茶 手表 风扇 奶粉 牙刷 雨伞 键盘 坚果 水杯")
	offers := strings.Fields("新品 特惠 秒杀 包邮 满减 预售")
	var d dice
	ads := make([]string, adCount)
	for i := range ads {
		d.reset(0, int64(i))
		product := d.below(900)
		good := goods[product%len(goods)]
		ads[i] = fmt.Sprintf("%d\t%s%s%d\t%d\t%s%s\t%d.%02d\t%d\thttps://cdn.ad.example/%d.jpg\t%d\t",
			1000+i, good, offers[d.below(len(offers))], i%50,
			100+product, brands[product/len(goods)%len(brands)], good, 9+scramble(uint64(product))%990, product*7%100,
			20000+i/2, 20000+i/2, 1+i/25)
	}
	return ads
}

// platforms returns platform_id to platform_name_zh.
func platforms() []string {
	return []string{"1\ttencent\t腾讯\t", "2\tbaidu\t百度\t", "3\tdouyin\t抖音\t", "4\tkuaishou\t快手\t", "5\tweibo\t微博\t", "6\tzhihu\t知乎\t"}
}

// places returns client_country to client_city.
func places() []string {
	const provinces = `华南 广东 广州 深圳 东莞 佛山 珠海
		华北 北京 北京
		华东 上海 上海
		华东 浙江 杭州 宁波 温州 绍兴
		华东 江苏 南京 苏州 无锡 徐州
		西南 四川 成都 绵阳 宜宾
		华东 山东 济南 青岛 烟台
		华中 湖北 武汉 宜昌 襄阳
		华中 河南 郑州 洛阳 开封
		华中 湖南 长沙 株洲 岳阳
		西南 重庆 重庆
		华东 福建 福州 厦门 泉州
		华北 河北 石家庄 唐山 保定
		西北 陕西 西安 咸阳 宝鸡
		东北 辽宁 沈阳 大连
		华北 天津 天津
		西南 云南 昆明 大理
		东北 黑龙江 哈尔滨 齐齐哈尔
		华南 广西 南宁 桂林
		华北 内蒙古 呼和浩特 包头
		西北 新疆 乌鲁木齐
		西南 西藏 拉萨`
	var places []string
	for line := range strings.Lines(provinces) {
		names := strings.Fields(line)
		for _, city := range names[2:] {
			places = append(places, fmt.Sprintf("中国\t%s\t%s\t%s\t", names[0], names[1], city))
		}
	}
	return places
}

// devices returns client_os_type to client_user_agent.
func devices() []string {
	const webKit = "AppleWebKit/537.36 (KHTML, like Gecko)"
	var d dice
	devices := make([]string, deviceKinds)
	for i := range devices {
		d.reset(1, int64(i))
		chrome := fmt.Sprintf("%d.0.%d", 114-d.skewed(20), 5000+d.below(8)*91)
		switch d.below(10) {
		case 0, 1:
			version := fmt.Sprintf("%d.%d", 16-d.skewed(4), d.below(7))
			devices[i] = fmt.Sprintf("iOS\t%s\tSafari\t%[1]s\tMozilla/5.0 (iPhone; CPU iPhone OS %s like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/%[1]s Safari/604.1\t",
				version, strings.ReplaceAll(version, ".", "_"))
		case 2:
			devices[i] = fmt.Sprintf("Windows\t10\tEdge\t%s\tMozilla/5.0 (Windows NT 10.0; Win64; x64) %s Chrome/%[1]s Safari/537.36 Edg/%[1]s\t", chrome, webKit)
		case 3:
			devices[i] = fmt.Sprintf("macOS\t10.15\tFirefox\t%d.0\tMozilla/5.0 (Macintosh; Intel Mac OS X 10.15; rv:%[1]d.0) Gecko/20100101 Firefox/%[1]d.0\t", 114-d.skewed(12))
		default:
			devices[i] = fmt.Sprintf("Android\t%d\tChrome\t%s\tMozilla/5.0 (Linux; Android %[1]d; V%[3]dA) %s Chrome/%[2]s Mobile Safari/537.36\t",
				13-d.skewed(6), chrome, 2000+d.below(150), webKit)
		}
	}
	return devices
}
